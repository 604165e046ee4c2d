"""Says who is in pictures, folders and videos."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from perigate.bundle import Bundle
from perigate.config import Config, load_config
from perigate.core.errors import InputError
from perigate.core.vocabulary import REMEDIES, Outcome, Reason
from perigate.core.workers import in_parallel
from perigate.decide.decision import Decision
from perigate.decide.recorded import MOST_LOOKS, decide_sample
from perigate.identity.identifier import Identifier
from perigate.identity.migration import open_to_read
from perigate.identity.sampling import sample_looks
from perigate.offline.inputs import Paths, as_paths
from perigate.pipeline import Pipeline


@dataclass(frozen=True)
class Identified:
    source: Path | str
    decision: Decision
    error: str | None = None
    skipped_files: int = 0


def identify(paths: Paths, config: Config | None = None) -> Iterator[Identified]:
    """Each picture, folder or video is one visit. There is no liveness check, so do not open a door on this."""
    paths = as_paths(paths)
    config = config or load_config()
    bundle = Bundle.load(config.bundle_folder)
    with open_to_read(config, bundle) as gallery:
        identifier = Identifier(bundle, gallery, config.recognition)
        samples = in_parallel(
            lambda: Pipeline(bundle),
            lambda pipeline, path: sample_looks(pipeline, Path(path), MOST_LOOKS, identifier.describe),
            paths,
        )
        for path, sample in zip(paths, samples, strict=True):
            if isinstance(sample, InputError):
                yield Identified(path, Decision(Outcome.UNUSABLE, reason=Reason.UNREADABLE), str(sample))
            else:
                error = None if sample.looks else f"{path}: {REMEDIES[sample.main_fault][1]}"
                yield Identified(path, decide_sample(identifier, sample), error, sample.faults[Reason.UNREADABLE])
