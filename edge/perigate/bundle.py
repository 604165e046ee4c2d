"""Everything learned: a folder of ONNX and JSON files, listed with their checksums in a manifest."""

import hashlib
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

from perigate.core.errors import SetupError
from perigate.core.files import create_folder

if TYPE_CHECKING:
    from perigate.core.network import Network

log = logging.getLogger(__name__)
FORMAT = 2
MANIFEST = "manifest.json"
CARD = "MODEL_CARD.md"
DETECTOR, REFINER = "detector.onnx", "refiner.onnx"
CLASSIFIERS, SEGMENTER = "classifiers.onnx", "segmenter.json"
EMBEDDING, OFFSETS, QUALITY = "embedding.onnx", "offsets.onnx", "quality.onnx"
MATCHERS, CALIBRATION = "matchers.json", "calibration.json"
PARTS = (DETECTOR, REFINER, CLASSIFIERS, SEGMENTER, EMBEDDING, OFFSETS, QUALITY, MATCHERS, CALIBRATION)
PARTS_BY_FORMAT = {
    1: (DETECTOR, REFINER, CLASSIFIERS, SEGMENTER, EMBEDDING, "texture.onnx", MATCHERS, CALIBRATION),
    FORMAT: PARTS,
}
DEFAULT_MATCHER = "fused"
# How the checksum of the embedding that was shipped in format 1 starts.
FORMAT_1_EMBEDDING = "939b5c7326e6"
LARGEST_PART = 64_000_000


@dataclass(frozen=True, eq=False)
class Bundle:
    """`former_id` is the id that it had before it was brought to this format, if it was."""

    parts: Mapping[str, bytes]
    former_id: str | None = None
    _networks: dict[str, "Network"] = field(default_factory=dict, init=False, repr=False)

    @classmethod
    def load(cls, folder: Path | str | None = None) -> "Bundle":
        """Read and verify a bundle; by default the shipped one."""
        folder = Path(folder or str(files("perigate.models")))
        try:
            manifest = json.loads(_read_part(folder / MANIFEST))
            if manifest["format"] > FORMAT:
                raise SetupError(f"{folder}: bundle format {manifest['format']} needs a newer perigate")
            bundle = cls({name: _read_part(folder / name) for name in PARTS_BY_FORMAT[manifest["format"]]})
            damaged = [name for name in bundle.parts if bundle.checksums[name] != manifest["sha256"][name]]
        except OSError as error:
            raise SetupError(f"{folder} is not a whole bundle: {error.filename}: {error.strerror}") from error
        except (ValueError, KeyError, TypeError):
            damaged = [MANIFEST]
        if damaged:
            raise SetupError(f"{folder / damaged[0]} is damaged; install the bundle again")
        return bundle if manifest["format"] == FORMAT else bundle._from_format_1(folder)

    def _from_format_1(self, folder: Path) -> "Bundle":
        """Its embedding read each eye alone, and gives way to the shipped one. All else stays, and so do its files."""
        shipped = Bundle.load()
        if not self.checksums[EMBEDDING].startswith(FORMAT_1_EMBEDDING):
            log.warning("%s: its fine-tuned embedding is of the old design, and the shipped one is used", folder)
        try:
            calibration = self.settings(CALIBRATION) | {DEFAULT_MATCHER: shipped.settings(CALIBRATION)[DEFAULT_MATCHER]}
            calibration.pop("embedding", None)
        except (ValueError, TypeError):
            raise SetupError(f"{folder / CALIBRATION} is damaged; install the bundle again") from None
        kept = {name: self.parts[name] for name in (DETECTOR, REFINER, CLASSIFIERS, SEGMENTER, MATCHERS)}
        return Bundle({**shipped.parts, **kept, CALIBRATION: to_json(calibration)}, self.id)

    def save(self, folder: Path, card: str) -> None:
        """Write to a new folder, which appears whole or not at all."""
        manifest = to_json({"format": FORMAT, "sha256": self.checksums})
        create_folder(folder, {**self.parts, MANIFEST: manifest, CARD: card.encode(errors="surrogateescape")})

    @cached_property
    def checksums(self) -> dict[str, str]:
        return {name: hashlib.sha256(content).hexdigest() for name, content in sorted(self.parts.items())}

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(to_json(self.checksums)).hexdigest()[:12]

    def network(self, name: str) -> "Network":
        """Loaded once. A network may be run from several threads."""
        from perigate.core.network import Network  # onnxruntime is slow to import, and verifying does not need it

        if name not in self._networks:
            self._networks[name] = Network(self.parts[name])
        return self._networks[name]

    def settings(self, name: str) -> Any:
        return json.loads(self.parts[name])

    def replacing(self, parts: Mapping[str, bytes]) -> "Bundle":
        return Bundle({**self.parts, **parts})


def _read_part(path: Path) -> bytes:
    if not path.is_file() and path.exists():
        raise SetupError(f"{path}: not a plain file")
    if path.stat().st_size > LARGEST_PART:
        raise SetupError(f"{path}: larger than {LARGEST_PART // 10**6} MB, which no part of a bundle is")
    return path.read_bytes()


def to_json(value: object) -> bytes:
    return (json.dumps(value, indent=1) + "\n").encode()
