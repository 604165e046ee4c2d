"""Enrols people from files."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from perigate.bundle import Bundle
from perigate.capture.pictures import is_picture, is_video, visible_entries
from perigate.config import Config, load_config
from perigate.core.errors import InputError, SetupError
from perigate.core.workers import in_parallel
from perigate.gallery.store import StoredLook
from perigate.identity.enrolment import Enrolment, Overrides, Registrar, TwoPeopleError
from perigate.identity.migration import open_to_change
from perigate.offline.gathering import gather_looks
from perigate.offline.inputs import Paths, as_paths
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher


@dataclass(frozen=True)
class Enrolled:
    """`refused` has a line for each picture that was left out. `error` says why nothing was stored, if so.

    `thin` is set if the person is enrolled, but with too few looks to be recognised reliably.
    """

    person: str
    looks: int = 0
    refused: list[str] = field(default_factory=list)
    error: str | None = None
    thin: bool = False


def enroll(
    person: str,
    paths: Paths,
    config: Config | None = None,
    *,
    name: str | None = None,
    twin: bool = False,
    changed: bool = False,
) -> Enrolled:
    """Enrol someone from pictures, folders and videos, or add to their looks."""
    (result,) = _enrol_each(
        [(person, name, [Path(path) for path in as_paths(paths)])], config, Overrides(twin, changed)
    )
    return result


def enroll_folders(
    folder: Path | str, config: Config | None = None, *, twin: bool = False, changed: bool = False
) -> Iterator[Enrolled]:
    """One person per sub-folder, whose name is their id."""
    try:
        entries = visible_entries(Path(folder))
    except InputError as error:
        raise SetupError(str(error)) from error
    if not any(entry.is_dir() for entry in entries):
        raise SetupError(f"{folder}: needs a sub-folder of pictures for each person")
    strays = [
        Enrolled(entry.name, error=f"{entry}: is in no person's folder")
        for entry in entries
        if entry.is_file() and (is_picture(entry) or is_video(entry))
    ]
    return chain(
        _enrol_each(
            [(entry.name, None, [entry]) for entry in entries if entry.is_dir()], config, Overrides(twin, changed)
        ),
        strays,
    )


def _enrol_each(
    people: list[tuple[str, str | None, list[Path]]], config: Config | None, overrides: Overrides
) -> Iterator[Enrolled]:
    config = config or load_config()
    bundle = Bundle.load(config.bundle_folder)
    gather = partial(gather_looks, default_matcher(bundle))
    with open_to_change(config, bundle, create=True) as gallery:
        registrar = Registrar(bundle, gallery)
        gathered = in_parallel(lambda: Pipeline(bundle), gather, (paths for _, _, paths in people))
        for (person, name, _), result in zip(people, gathered, strict=True):
            looks, refused = (dict[StoredLook, Path](), [str(result)]) if isinstance(result, InputError) else result
            yield _enrol(partial(registrar.enrol, person, name, list(looks), overrides), person, looks, refused)


def _enrol(enrol: Callable[[], Enrolment], person: str, files: dict[StoredLook, Path], refused: list[str]) -> Enrolled:
    def explained(looks: list[StoredLook], why: str) -> list[str]:
        return [*refused, *dict.fromkeys(f"{files[look]}: {why}" for look in looks)]

    try:
        done = enrol()
    except TwoPeopleError as error:
        return Enrolled(person, 0, explained(error.odd, "shows someone unlike the rest"), str(error))
    except InputError as error:
        return Enrolled(person, 0, refused, str(error))
    left_out = explained(done.doubtful, "too unlike the rest to be sure who it shows, and left out")
    return Enrolled(person, done.added, left_out, thin=done.thin)
