"""Reads the teacher, dlib's face network, from the file that its maker publishes."""

import io
import math
import re
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor, nn

from perigate.core.arrays import Floats, Pixels
from perigate.core.geometry import Axis, Window, cut, transform
from perigate.locate.eyes import Eyes
from perigate_training.embedding.resnet import FaceResNet
from perigate_training.embedding.teacher_file import read_teacher_file
from perigate_training.fitting import as_batch, half_precision

# Where dlib's own alignment puts the eyes of a frontal face.
CHIP = Window(150, 150, unit=52.6, origin=(74, 47))
# In eye distances. dlib frames a face by its nose as well, so the eyes of a turned one lie this far from their place.
FRAMED_WITHIN = 0.45
# In eye distances below the eyes. A picture that ends higher shows the teacher too little.
MOUTH = 1.3


def load_teacher(path: Path) -> FaceResNet:
    teacher, tensors = FaceResNet().requires_grad_(False), _tensors(read_teacher_file(path))
    for layer in teacher.modules():
        if isinstance(layer, nn.Conv2d):
            weights, biases = torch.split(next(tensors), layer.weight.numel())
            scales, shifts = next(tensors).chunk(2)
            layer.weight.data = weights.reshape(layer.weight.shape) * scales[:, None, None, None]
            layer.bias = nn.Parameter(biases * scales + shifts, requires_grad=False)
    teacher.stem.weight.data = teacher.stem.weight.flip(1)  # dlib's colours are R, G, B
    teacher.head.weight.data = next(tensors).reshape(teacher.head.weight.shape[::-1]).T.contiguous()
    nn.init.zeros_(teacher.head.bias)
    return teacher.to(memory_format=torch.channels_last).eval()


def _tensors(content: bytes) -> Iterator[Tensor]:
    """The values that follow each layer's name, in the order in which the layers run."""
    stream = io.BytesIO(content)
    for name in re.finditer(rb"con_4|affine_|fc_2", content):
        stream.seek(name.end())
        before_sizes = 3 if name[0] == b"fc_2" else 1  # a version, and for fc_2 its outputs and inputs
        integers = [int.from_bytes(stream.read(stream.read(1)[0]), "little") for _ in range(before_sizes + 4)]
        yield torch.tensor(np.frombuffer(stream.read(4 * math.prod(integers[-4:])), "<f4"))


def teach(teacher: FaceResNet, image: Pixels, eyes: Eyes) -> Floats | None:
    """The mean of the teacher's vectors for a face and its mirror image, if the whole face is in the picture."""
    chip = cut_chip(image, eyes)
    if chip is None:
        return None
    with torch.no_grad(), half_precision():
        vector: Floats = teacher(as_batch(np.array([chip, chip[:, ::-1]]))).mean(dim=0).numpy()
    return vector


def cut_chip(image: Pixels, eyes: Eyes) -> Pixels | None:
    """The whole face, for the teacher. A picture that is framed as dlib would frame it is taken as it is."""
    height, width = image.shape[:2]
    if transform(eyes.axis.from_face, np.array([0, MOUTH]))[1] > height:
        return None
    zoom = width / CHIP.width
    framed = Axis((CHIP.origin[0] * zoom, CHIP.origin[1] * zoom), (CHIP.unit * zoom, 0))
    if height == width and eyes.axis.offset_from(framed) < FRAMED_WITHIN:
        return cv2.resize(image, CHIP.size, interpolation=cv2.INTER_AREA)
    return cut(image, eyes.axis.place(CHIP), CHIP.size)
