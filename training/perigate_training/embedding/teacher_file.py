"""The file in which the teacher's maker publishes it."""

import hashlib
from pathlib import Path

from perigate.core.errors import SetupError

TEACHER_NAME = "dlib_face_recognition_resnet_model_v1.dat"
SHA256 = "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30"
SIZE = 22_466_066


def read_teacher_file(path: Path) -> bytes:
    with path.open("rb") as file:
        content = file.read(SIZE + 1)
    if hashlib.sha256(content).hexdigest() != SHA256:
        raise SetupError(f"{path}: is not {TEACHER_NAME}, whose SHA-256 starts {SHA256[:12]}; unpack it if it is .bz2")
    return content
