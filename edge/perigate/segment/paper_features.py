"""Proenca's 34 features (section 3.1), as 8-bit planes of the padded strip.

Planes are flat, so that each kernel is a few long loops. Values within four pixels of the padded strip's edge are
meaningless.
"""

import numpy as np

from perigate.core.arrays import Floats, Pixels
from perigate.core.kernel import inlined, kernel
from perigate.segment.strip import PADDED

ROW = PADDED.width
SIZE = PADDED.width * PADDED.height
PATCH_SIDES = (3, 5, 7)
CHANNELS = ("blue", "green", "red", "saturation", "value", "lbp", "entropy", "hue", "blue_chroma", "red_chroma")
CHANNEL_COUNT = len(CHANNELS)
BLUE, GREEN, RED, SATURATION, VALUE, LBP, ENTROPY, HUE, BLUE_CHROMA, RED_CHROMA = range(CHANNEL_COUNT)
# These are measured at each pixel and then averaged. The other three follow from a patch's mean colour.
MEASURED = HUE
WAVELENGTHS = (1.5, 2.5)
NAMES = (
    *(f"{channel}_{side}" for side in PATCH_SIDES for channel in CHANNELS),
    *(f"gabor_{wavelength}_{direction}" for wavelength in WAVELENGTHS for direction in ("across", "down")),
)
FIRST_GABOR = len(PATCH_SIDES) * CHANNEL_COUNT
GABOR_TAPS = 7
GABOR_GAIN = 2.0
ENTROPY_BIN_BITS = 3
NEIGHBOURS = (0, 1, 2, ROW + 2, 2 * ROW + 2, 2 * ROW + 1, 2 * ROW, ROW, ROW + 1)  # clockwise, then the centre
CENTRE = NEIGHBOURS[8]
# The entropy of nine values is log 9 less the mean log of how often each occurs. It is scaled so that log 9 is 255.
ENTROPY_PER_BIT = np.float32(255 / (9 * np.log2(9)))
MANTISSA_BITS = 23


def _gabor_taps(wavelength: float) -> Floats:
    """Eq. 3 is separable: its envelope along one axis, and the envelope times a wave along the other."""
    x = np.arange(GABOR_TAPS) - GABOR_TAPS // 2
    envelope = np.exp(-((x / (0.65 * wavelength)) ** 2))
    phase = 2 * np.pi * x / wavelength
    taps: Floats = np.array([envelope, envelope * np.cos(phase), envelope * np.sin(phase)]) / envelope.sum()
    return taps.astype(np.float32)


GABORS = np.array([_gabor_taps(wavelength) for wavelength in WAVELENGTHS])


class PaperFeatures:
    """Owns the scratch planes, so that a frame allocates none."""

    def __init__(self) -> None:
        self.measured = np.zeros((MEASURED, SIZE), np.uint8)
        self._sums = np.zeros(SIZE, np.uint16)
        self._floats = np.zeros((2, SIZE), np.float32)

    def fill(self, padded: Pixels, planes: Pixels) -> None:
        """Write the features of a B, G, R strip to the first 34 of (plane, SIZE)."""
        _measure_colour(padded.reshape(-1), self.measured)
        _measure_texture(self.measured[VALUE], self._floats[0], self.measured[LBP], self.measured[ENTROPY])
        _average(self.measured, self._sums, planes)
        _gabor_magnitudes(self.measured[VALUE], GABORS, self._floats[0], self._floats[1], planes[FIRST_GABOR:])


@kernel
def _measure_colour(pixels: Pixels, out: Pixels) -> None:
    blues, greens, reds, saturations, values = out[BLUE], out[GREEN], out[RED], out[SATURATION], out[VALUE]
    for i in range(SIZE):
        blues[i], greens[i], reds[i] = pixels[3 * i], pixels[3 * i + 1], pixels[3 * i + 2]
    for i in range(SIZE):
        value, least = max(blues[i], greens[i], reds[i]), min(blues[i], greens[i], reds[i])
        values[i] = value
        chroma = np.float32(np.uint8(value - least))
        saturations[i] = _byte(np.float32(255) * chroma / max(np.float32(value), np.float32(1)))


@inlined
def _byte(value: np.float32) -> np.uint8:
    return np.uint8(np.int32(min(max(value + np.float32(0.5), np.float32(0)), np.float32(255))))


@inlined
def _frequency(values: Pixels, i: int, member: int) -> np.uint8:
    count = np.uint8(0)
    for other in range(9):
        same = np.uint8(values[i + member] ^ values[i + NEIGHBOURS[other]]) < np.uint8(1 << ENTROPY_BIN_BITS)
        count = np.uint8(count + same)
    return count


@inlined
def _row_frequencies(values: Pixels, i: int, first: int) -> np.float32:
    pair = np.uint8(_frequency(values, i, first) * _frequency(values, i, first + 1))
    return np.float32(np.uint16(np.uint16(pair) * np.uint16(_frequency(values, i, first + 2))))


@kernel
def _measure_texture(values: Pixels, products: Floats, lbp: Pixels, entropy: Pixels) -> None:
    """The 8-neighbour local binary pattern, and the entropy of the same nine pixels in 32 bins."""
    for i in range(SIZE - 2 * CENTRE):
        code = np.uint8(0)
        for bit in range(8):
            code = np.uint8(code | ((values[i + NEIGHBOURS[bit]] >= values[i + CENTRE]) << bit))
        lbp[i + CENTRE] = code
    for i in range(SIZE - 2 * CENTRE):
        products[i] = (
            _row_frequencies(values, i, 0) * _row_frequencies(values, i, ROW) * _row_frequencies(values, i, 2 * ROW)
        )
    # log() would not vectorise. A float's exponent is the whole part of its logarithm, and a parabola gives the rest.
    bits = products.view(np.int32)
    for i in range(SIZE - 2 * CENTRE):
        whole = np.float32(np.int32((bits[i] >> MANTISSA_BITS) - 127))
        part = np.float32(np.int32(bits[i] & (2**MANTISSA_BITS - 1))) * np.float32(2.0**-MANTISSA_BITS)
        logarithm = whole + part * (np.float32(1.3466) - np.float32(0.3466) * part)
        entropy[i + CENTRE] = _byte(np.float32(255) - ENTROPY_PER_BIT * logarithm)


@inlined
def _box_mean(plane: Pixels, side: int, sums: Pixels, out: Pixels) -> None:
    for i in range(SIZE - (side - 1) * ROW):
        total = np.uint16(0)
        for row in range(side):
            total = np.uint16(total + plane[i + row * ROW])
        sums[i] = total
    for i in range(SIZE - (side - 1) * (ROW + 1)):
        total = np.uint16(side * side // 2)
        for column in range(side):
            total = np.uint16(total + sums[i + column])
        out[i + side // 2 * (ROW + 1)] = total // np.uint16(side * side)


@kernel
def _derive_colour(means: Pixels) -> None:
    """The hue of a patch's mean colour is a circular mean. Red is 128, so that the wrap falls on cyan."""
    blues, greens, reds = means[BLUE], means[GREEN], means[RED]
    hues, blue_chromas, red_chromas = means[HUE], means[BLUE_CHROMA], means[RED_CHROMA]
    for i in range(SIZE):
        blue, green, red = np.float32(blues[i]), np.float32(greens[i]), np.float32(reds[i])
        most = max(blue, green, red)
        chroma = max(most - min(blue, green, red), np.float32(1))
        from_red = green - blue
        from_green = blue - red + chroma + chroma
        from_blue = red - green - chroma - chroma
        unless_red = from_green if most == green else from_blue
        turn = from_red if most == red else unless_red
        hues[i] = _byte(np.float32(128) + np.float32(255 / 6) * turn / chroma)
        luma = np.float32(0.299) * red + np.float32(0.587) * green + np.float32(0.114) * blue
        blue_chromas[i] = _byte(np.float32(128) + np.float32(0.564) * (blue - luma))
        red_chromas[i] = _byte(np.float32(128) + np.float32(0.713) * (red - luma))


@kernel
def _average(measured: Pixels, sums: Pixels, planes: Pixels) -> None:
    for channel in range(MEASURED):
        _box_mean(measured[channel], 3, sums, planes[channel])
        _box_mean(measured[channel], 5, sums, planes[CHANNEL_COUNT + channel])
        _box_mean(measured[channel], 7, sums, planes[2 * CHANNEL_COUNT + channel])
    for patch in range(len(PATCH_SIDES)):
        _derive_colour(planes[patch * CHANNEL_COUNT :])


@inlined
def _gabor(values: Floats, taps: Floats, along: int, athwart: int, smooth: Floats, out: Pixels) -> None:
    for i in range(SIZE - (GABOR_TAPS - 1) * athwart):
        total = np.float32(0)
        for tap in range(GABOR_TAPS):
            total += taps[0, tap] * values[i + tap * athwart]
        smooth[i] = total
    for i in range(SIZE - (GABOR_TAPS - 1) * (ROW + 1)):
        real, imaginary = np.float32(0), np.float32(0)
        for tap in range(GABOR_TAPS):
            real += taps[1, tap] * smooth[i + tap * along]
            imaginary += taps[2, tap] * smooth[i + tap * along]
        magnitude = np.sqrt(real * real + imaginary * imaginary)
        out[i + GABOR_TAPS // 2 * (ROW + 1)] = _byte(np.float32(GABOR_GAIN) * magnitude)


@kernel
def _gabor_magnitudes(plane: Pixels, gabors: Floats, values: Floats, smooth: Floats, out: Pixels) -> None:
    for i in range(SIZE):
        values[i] = plane[i]
    for wave in range(len(WAVELENGTHS)):
        _gabor(values, gabors[wave], 1, ROW, smooth, out[2 * wave])
        _gabor(values, gabors[wave], ROW, 1, smooth, out[2 * wave + 1])
