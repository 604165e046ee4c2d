"""Endless new looks of the training people's eyes: turned, relit, dressed, and pulled into other expressions."""

from collections import defaultdict

import cv2
import numpy as np

from perigate.capture.pictures import read_picture
from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Window, compose, cut, invert, transform
from perigate.locate.eyes import Eyes, Landmark
from perigate.pipeline import Observation, Pipeline
from perigate.recognise.embedding import WINDOW, network_input
from perigate_training.augment import head, wear
from perigate_training.augment.camera import photograph
from perigate_training.augment.canvas import Canvas, noise
from perigate_training.augment.spectacles import take_off
from perigate_training.data.faces import Face
from perigate_training.matchers import hardship

BOTH_EYES = Window(240, 144, unit=WINDOW.unit, origin=(119.5, 83.5))
EYE = np.array([-0.5, 0.0])
# The embedding's window, laid on the subject's right eye.
VIEW = Window(*WINDOW.size, WINDOW.unit, (WINDOW.origin[0] + WINDOW.unit / 2, WINDOW.origin[1]))
POINTS = transform(invert(VIEW.from_face), np.dstack(np.meshgrid(np.arange(VIEW.width), np.arange(VIEW.height))))
WARDROBE: wear.Wardrobe = {
    wear.fringe: 0.3,
    wear.mask: 0.5,
    wear.hood: 0.08,
    wear.cap: 0.1,
    wear.goggles: 0.08,
    wear.glare: 0.06,
}
# Of glasses: that a wearer keeps their own, that anyone else borrows a real pair, and else that they get a drawn one.
KEPT_ON_ODDS, BORROWED_ODDS, DRAWN_ODDS = 0.35, 0.27, 0.15
JOINED_ODDS, GREY_ODDS = 0.3, 0.25
LUMA = np.array([0.114, 0.587, 0.299])
# Radians. A picture that is turned already is turned little further.
YAW_IF_TURNED, YAW_IF_FRONTAL, PITCH = 0.14, 0.42, 0.26
TURNS, RIPPLES = 400, 1000
# People with many pictures are drawn more often, by this power of their number.
PICTURES_POWER = 0.4


def _bump(x: float, y: float, width: float, height: float) -> Floats:
    shape: Floats = np.exp(-(((POINTS[..., 0] - x) / width) ** 2) - ((POINTS[..., 1] - y) / height) ** 2)
    return shape


# Displacements in eye distances for one standard deviation of: lifting a brow, knitting it, widening the eye, raising
# the cheek in a smile, and glancing sideways.
_STILL = np.zeros(POINTS.shape[:2])
EXPRESSIONS = np.stack(
    [
        np.dstack([_STILL, 0.042 * _bump(-0.5, -0.33, 0.6, 0.2)]),
        np.dstack([0.017 * _bump(-0.2, -0.25, 0.25, 0.15), 0.024 * _bump(-0.2, -0.25, 0.25, 0.15)]),
        np.dstack([_STILL, 0.34 * POINTS[..., 1] * _bump(-0.5, 0, 0.25, 0.12)]),
        np.dstack([_STILL, 0.024 * _bump(-0.55, 0.14, 0.35, 0.11)]),
        np.dstack([0.048 * _bump(-0.5, -0.01, 0.16, 0.06), _STILL]),
    ],
).astype(np.float32)


class Looks:
    """Every eye is drawn as a right eye. A person's left eye, mirrored, is then a real second view of them."""

    def __init__(self, faces: list[Face], pipeline: Pipeline, seed: int) -> None:
        self._pipeline, self._seen = pipeline, [_observe(face, pipeline) for face in faces]
        self._bare = {number: parts for number, seen in enumerate(self._seen) if (parts := take_off(seen))}
        by_person = defaultdict(list)
        for number, face in enumerate(faces):
            by_person[face.person].append(number)
        self.people = list(by_person.values())
        odds = np.array([len(pictures) for pictures in self.people]) ** PICTURES_POWER
        self._odds = np.cumsum(odds / odds.sum())[:-1]
        widths = np.array(
            [np.linalg.norm(f.landmarks[:, Landmark.OUTER] - f.landmarks[:, Landmark.INNER], axis=1) for f in faces]
        )
        self._frontal = np.abs(np.log(widths[:, 0] / widths[:, 1])) < 0.13
        self._frames = [frames for number, (_, frames) in self._bare.items() if self._frontal[number]]
        rng = np.random.default_rng(seed)
        self._turns = [[_random_turn(yaw, rng) for _ in range(TURNS)] for yaw in (YAW_IF_TURNED, YAW_IF_FRONTAL)]
        self._ripples = [np.dstack([noise(POINTS.shape[:2], 12.0, rng) for _ in "xy"]) for _ in range(RIPPLES)]

    def draw(self, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """A picture, and (person, side) for its brow and for its eye. Some join two people, so both parts count."""
        person, side, picture = self._choose(rng)
        turn = self._turns[int(self._frontal[picture])][rng.integers(TURNS)]
        own_glasses = picture in self._bare and rng.random() < KEPT_ON_ODDS
        crop = hardship.move_eyes(self._crop(picture, own_glasses), self._seen[picture].eyes.landmarks, side, rng)
        image, owners = self._render(crop, side, turn, rng), [(person, side)] * 2
        if rng.random() < JOINED_ODDS:
            other, other_side, other_picture = self._choose(rng)
            owners[0] = (other, other_side)
            brow = self._render(self._crop(other_picture, False), other_side, turn, rng)
            brow *= (np.array(cv2.mean(image)[:3]) / (np.array(cv2.mean(brow)[:3]) + 1)).astype(np.float32)
            above = np.clip((rng.uniform(-0.2, -0.13) - POINTS[..., 1:]) / 0.1 + 0.5, 0, 1).astype(np.float32)
            image += above * (brow - image)
        canvas = Canvas(image, VIEW.from_face, rng)
        hardship.change_light(canvas, turn.normals)
        if not own_glasses and self._frames and rng.random() < BORROWED_ODDS:
            canvas.image *= self._render(self._frames[rng.integers(len(self._frames))], side, turn, rng, 0.6)
        elif not own_glasses and rng.random() < DRAWN_ODDS:
            wear.glasses(canvas)
        wear.dress(canvas, WARDROBE)
        if rng.random() < 0.6:
            canvas.image *= head.shading(turn.normals, rng)[..., None]
        saturation = 0.0 if rng.random() < GREY_ODDS else rng.uniform(0.5, 1.4)
        image = cv2.transform(canvas.image, saturation * np.eye(3) + (1 - saturation) * LUMA)
        exposed = photograph(hardship.change_camera(image, rng), rng, harshness=0.8, softest=1.2)
        return exposed.transpose(2, 0, 1), np.array(owners)

    def stills(self) -> Floats:
        """Network inputs for each picture as it is, then for each with glasses taken off or put on."""
        rng, changed = np.random.default_rng(0), []
        for number, seen in enumerate(self._seen):
            borrowing = self._frames and number not in self._bare
            image = self._crop(number, False) * (self._frames[rng.integers(len(self._frames))] if borrowing else 1)
            changed.append(self._pipeline.observe(np.minimum(image, 255).astype(np.uint8), seen.eyes).rois)
        return np.array(
            [network_input(look).astype(np.uint8) for look in [*(seen.rois for seen in self._seen), *changed]]
        )

    def _crop(self, picture: int, own_glasses: bool) -> Pixels:
        return self._seen[picture].image if own_glasses or picture not in self._bare else self._bare[picture][0]

    def _choose(self, rng: np.random.Generator) -> tuple[int, int, int]:
        person = int(np.searchsorted(self._odds, rng.random()))
        return person, int(rng.integers(2)), self.people[person][rng.integers(len(self.people[person]))]

    def _render(
        self, crop: Pixels, side: int, turn: head.Turn, rng: np.random.Generator, strain: float = 1.0
    ) -> Floats:
        expression = strain * rng.standard_normal(len(EXPRESSIONS), np.float32)
        source = turn.source + self._ripples[rng.integers(RIPPLES)] * (0.02 * strain * rng.random())
        source += (expression @ EXPRESSIONS.reshape(len(expression), -1)).reshape(source.shape)
        places = cv2.transform(source, compose(BOTH_EYES.from_face * (-1 if side else 1, 1, 1), _misplacement(rng)))
        image = cv2.remap(crop, places[..., 0], places[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        return image.astype(np.float32)


def _observe(face: Face, pipeline: Pipeline) -> Observation:
    placement = face.eyes.axis.place(BOTH_EYES)
    crop, eyes = (
        cut(read_picture(face.path), placement, BOTH_EYES.size),
        Eyes(transform(invert(placement), face.landmarks)),
    )
    return pipeline.observe(crop, pipeline.locator.settle(crop, eyes.axis) or eyes)


def _random_turn(spread: float, rng: np.random.Generator) -> head.Turn:
    yaw, pitch = np.clip(rng.normal(0, (spread, PITCH)), (-0.72, -0.5), (0.72, 0.5))
    return head.turn(head.random_depth(rng), yaw, pitch, POINTS)


def _misplacement(rng: np.random.Generator) -> Floats:
    """The error of the locator and the segmenter. A cornea's centre also lies a little above its corners."""
    roll, scale = rng.normal(0, 0.025), np.exp(rng.normal(0, 0.03) + rng.normal(0, 0.015, 2))
    linear = np.array([[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]) * scale
    return np.column_stack([linear, EYE - linear @ EYE + rng.normal((0, -0.015), 0.016)])
