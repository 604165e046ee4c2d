"""What the paper's features lack on varied people and light: colour balance, place on the face, and surroundings."""

import cv2
import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.kernel import kernel
from perigate.locate.eyes import Landmark
from perigate.segment.strip import HEIGHT, MARGIN, WIDTH, Strip

SKIN_COLOUR = np.array([80.0, 95.0, 125.0])  # B, G, R; dark enough to leave room for a sclera beside dark skin
# Mostly skin, even between a mask and a hood.
SKIN_SAMPLE = np.s_[MARGIN + 38 : MARGIN + 66 : 3, MARGIN + 40 : MARGIN + 160 : 4]
NOSE_BRIDGE = np.s_[MARGIN + 30 : MARGIN + 58, MARGIN + 94 : MARGIN + 106]
PLACES = ("outward", "downward", "along_eye", "under_top_lid", "over_bottom_lid", "from_iris", "eye_width")
OUTWARD, DOWNWARD, ALONG_EYE, UNDER_TOP_LID, OVER_BOTTOM_LID, FROM_IRIS, EYE_WIDTH = range(len(PLACES))
PLANES = (
    *PLACES,
    *("blue", "green", "red", "grey", "edges", "dark_lines", "mirrored_lines", "mirrored_grey", "bridge_edges"),
    *("level_lines", "upright_lines", "wide_grey", "wide_chroma", "wide_edges", "raw_blue", "raw_red"),
    *("under_brow", "brow_strength", "brow_thickness", "strands"),
)
# Further features read a plane at (outward, downward) pixels from the pixel itself.
NEIGHBOURS = (
    *(("grey", 0, down) for down in (-2, -1, 1, 2)),
    *(("grey", out, 0) for out in (-2, -1, 1, 2)),
    *(("value_3", 0, down) for down in (-7, -4, 4, 7)),
    *(("value_3", out, 0) for out in (-4, 4)),
    *(("value_7", out, down) for out, down in ((0, -9), (0, 9), (-9, 0), (9, 0))),
    *((plane, 0, -12) for plane in ("strands", "wide_grey", "wide_chroma")),
    ("wide_grey", 12, 0),
    *(("brow_strength", out, 0) for out in (-7, 7)),
    *(("value_5", out, down) for out, down in ((-5, -4), (5, -4), (-5, 4), (5, 4))),
    *(("level_lines", 0, down) for down in (-2, 2)),
    *(("upright_lines", out, 0) for out in (-2, 2)),
    *((plane, out, 0) for plane in ("red_chroma_7", "entropy_7") for out in (-8, 8)),
)
OUTER, INNER, TOP, BOTTOM, IRIS = map(int, Landmark)
LINE_PROBE = np.ones((5, 5), np.uint8)
WIDE = (21, 21)
BROW_ROWS, BROW_REACH = (MARGIN + 8, MARGIN + 37), 7
LEVELS = np.arange(256.0)[:, None, None]


def balance(padded: Pixels) -> Pixels:
    """Scale each colour so that the skin is always the same."""
    sample = np.sort(padded[SKIN_SAMPLE].reshape(-1, 3), axis=0)
    gains = SKIN_COLOUR / np.maximum(sample[len(sample) // 2], 4)
    return cv2.LUT(padded, np.minimum(LEVELS * gains + 0.5, 255).astype(np.uint8))


def fill(strip: Strip, balanced: Pixels, planes: dict[str, Pixels], places: Pixels, scratch: Floats) -> None:
    """Write PLANES, given the paper's. `places` is the first seven of them as one (plane, row, column) array."""
    _measure_places(strip.landmarks.astype(np.float32), scratch[0], places)
    cv2.mixChannels([balanced], [planes["blue"], planes["green"], planes["red"]], [0, 0, 1, 1, 2, 2])
    cv2.mixChannels([strip.padded], [planes["raw_blue"], planes["raw_red"]], [0, 0, 2, 1])
    grey = cv2.cvtColor(balanced, cv2.COLOR_BGR2GRAY, dst=planes["grey"])
    cv2.absdiff(grey, cv2.GaussianBlur(grey, (5, 5), 0), dst=planes["edges"])
    cv2.multiply(planes["edges"], 6, dst=planes["edges"])
    cv2.morphologyEx(grey, cv2.MORPH_BLACKHAT, LINE_PROBE, dst=planes["dark_lines"])
    # Spectacles and brows have a twin on the other side, which hair and shadows lack.
    cv2.flip(cv2.dilate(planes["dark_lines"], LINE_PROBE), 1, dst=planes["mirrored_lines"])
    cv2.flip(planes["value_5"], 1, dst=planes["mirrored_grey"])
    planes["bridge_edges"].fill(planes["edges"][NOSE_BRIDGE].sum(axis=1).max() // 12)
    cv2.blur(grey, (11, 1), dst=planes["level_lines"])
    cv2.blur(grey, (1, 9), dst=planes["upright_lines"])
    cv2.blur(grey, WIDE, dst=planes["wide_grey"])
    cv2.blur(planes["red_chroma_3"], (15, 15), dst=planes["wide_chroma"])
    cv2.blur(planes["edges"], (15, 15), dst=planes["wide_edges"])
    # Hair mostly hangs down, where brows and wrinkles run across.
    curvature = cv2.Sobel(planes["upright_lines"], cv2.CV_16S, 2, 0, ksize=1)
    cv2.blur(cv2.convertScaleAbs(curvature, alpha=16), (7, 7), dst=planes["strands"])
    _trace_brows(planes["value_5"], scratch, planes["under_brow"], planes["brow_strength"], planes["brow_thickness"])


@kernel
def _trace_brows(value: Pixels, scratch: Floats, under: Pixels, strength: Pixels, thickness: Pixels) -> None:
    """In each column, the dark band above the eye: how far each pixel lies below it, how dark it is, and how thick."""
    width = value.shape[1]
    scratch[:] = 0
    total, moment, peak, middle = scratch[0], scratch[1], scratch[2], scratch[3]
    for row in range(*BROW_ROWS):
        above, here, below = value[row - BROW_REACH], value[row], value[row + BROW_REACH]
        for i in range(width):
            around = np.float32(0.5) * (np.float32(above[i]) + np.float32(below[i]))
            dip = max(around - np.float32(here[i]), np.float32(0))
            total[i] += dip * dip
            moment[i] += dip * dip * np.float32(row)
            peak[i] = max(peak[i], dip)
    for i in range(width):
        near = slice(max(i - 4, 0), i + 5)
        middle[i] = 6 * (moment[near].sum() + BROW_ROWS[0] + BROW_ROWS[1]) / (total[near].sum() + 2)
        strength[0, i] = min(4 * peak[i], 255)
        thickness[0, i] = min(20 * total[i] / (peak[i] * peak[i] + 4), 255)
    for row in range(len(value)):
        for i in range(width):
            under[row, i] = np.int32(min(max(np.float32(128 + 6 * row) - middle[i], np.float32(0)), np.float32(255)))
        for i in range(width):
            strength[row, i], thickness[row, i] = strength[0, i], thickness[0, i]


@kernel
def _measure_places(landmarks: Floats, arch: Floats, out: Pixels) -> None:
    """Each pixel's place relative to its own side's eye. Near the eye, in eighths of a pixel."""
    eight, middle, most, zero = np.float32(8), np.float32(128), np.float32(255), np.float32(0)
    for side in range(2):
        eye = landmarks[side]
        first = side * (WIDTH // 2)
        outward_sign = 2 * side - 1
        centre_x, centre_y = (eye[OUTER, 0] + eye[INNER, 0]) / 2, (eye[OUTER, 1] + eye[INNER, 1]) / 2
        half_width = max(abs(eye[OUTER, 0] - eye[INNER, 0]) / 2, 1)
        slope = (eye[OUTER, 1] - eye[INNER, 1]) / (2 * half_width) * outward_sign
        top, bottom = np.float32(eye[TOP, 1] - centre_y), np.float32(eye[BOTTOM, 1] - centre_y)
        columns = slice(MARGIN + first, MARGIN + first + WIDTH // 2)
        for i in range(WIDTH // 2):
            along = (first + i - centre_x) / half_width
            arch[i] = max(1 - along * along, -0.5)
            out[OUTWARD, MARGIN, MARGIN + first + i] = abs(2 * (first + i) - (WIDTH - 1))
            out[ALONG_EYE, MARGIN, MARGIN + first + i] = min(max(128 + 80 * along * outward_sign, 0), 255)
        for row in range(HEIGHT):
            at = MARGIN + row
            outward, along_eye = out[OUTWARD, at, columns], out[ALONG_EYE, at, columns]
            first_outward, first_along = out[OUTWARD, MARGIN, columns], out[ALONG_EYE, MARGIN, columns]
            under, over = out[UNDER_TOP_LID, at, columns], out[OVER_BOTTOM_LID, at, columns]
            iris = out[FROM_IRIS, at, columns]
            level = np.float32(row - centre_y - slope * (first - centre_x))
            tilt = np.float32(slope)
            iris_x, iris_y = np.float32(first - eye[IRIS, 0]), np.float32(row - eye[IRIS, 1])
            for i in range(WIDTH // 2):
                x = np.float32(np.int32(i))
                down = level - tilt * x
                under[i] = np.int32(min(max(middle + eight * (down - top * arch[i]), zero), most))
                over[i] = np.int32(min(max(middle + eight * (bottom * arch[i] - down), zero), most))
                iris[i] = np.int32(min(eight * np.sqrt((x + iris_x) * (x + iris_x) + iris_y * iris_y), most))
            for i in range(WIDTH // 2):
                outward[i], along_eye[i] = first_outward[i], first_along[i]
            out[DOWNWARD, at, columns] = 3 * row
            out[EYE_WIDTH, at, columns] = min(8 * half_width, 255)
