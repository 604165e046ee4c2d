"""Moves people between galleries. An export is itself a gallery file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from perigate.bundle import Bundle
from perigate.core.errors import DamagedError, InputError
from perigate.core.files import write_private
from perigate.gallery.names import printable, without_hidden
from perigate.gallery.store import Gallery, Person, StoredLook
from perigate.identity.enrolment import MOST_LOOKS, Overrides, Registrar
from perigate.identity.looks import renew
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher


class Export(Gallery):
    """A gallery that is only read from, so that restoring it is no remedy."""

    REPAIR = "`import` takes what `perigate export` wrote, and `perigate enroll` takes pictures"
    REPAIR_PERSON = "they were not imported"


def export_people(gallery: Gallery, out: Path, chosen: Sequence[str] = ()) -> int:
    """Write the chosen people, or everyone, to a new file, which appears whole or not at all. Returns how many."""
    if out.exists():
        raise InputError(f"{out} exists already")
    with gallery.transaction(writing=False):
        named = list(dict.fromkeys(gallery.find(text) for text in chosen))
        wanted = named or [person.id for person in gallery.people()]
        copy = gallery.extract(wanted, out)
    with copy:
        out.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_private(out, copy.to_bytes())
    return len(wanted)


def import_people(bundle: Bundle, gallery: Gallery, source: Path, overrides: Overrides) -> Iterator[str | InputError]:
    """Each person's id once they are in, and an error for each person or look that is not."""
    importer = _Importer(bundle, gallery, overrides)
    with Export(source) as export:
        for person in export.people():
            try:
                looks = export.looks(person.id)
            except DamagedError as error:
                yield InputError(str(error))
            else:
                yield from importer.add(person, looks)


class _Importer:
    def __init__(self, bundle: Bundle, gallery: Gallery, overrides: Overrides) -> None:
        self._gallery, self._overrides = gallery, overrides
        self._registrar = Registrar(bundle, gallery)
        self._pipeline, self._embedding = Pipeline(bundle), default_matcher(bundle)

    def add(self, person: Person, looks: list[StoredLook]) -> Iterator[str | InputError]:
        """Templates are remade from the crops."""
        renewed = []
        for number, look in enumerate(looks, 1):
            try:
                renewed.append(renew(self._pipeline, self._embedding, look))
            except DamagedError as error:
                yield InputError(f"{person.id!r}: look {number} was left out: {error}")
        try:
            yield self._enrol(person, renewed)
        except InputError as error:
            yield error

    def _enrol(self, person: Person, looks: list[StoredLook]) -> str:
        plain_id = without_hidden(person.id)
        with self._gallery.transaction(), self._gallery.enrolling_as_of(person.enrolled_at):
            new = self._gallery.name_of(plain_id) is None
            # Looks that someone vouched for with --changed need not be vouched for again. But whoever has the id
            # without its invisible characters may be someone else.
            changed = new or (self._overrides.changed and plain_id == person.id)
            overrides = Overrides(self._overrides.twin, changed)
            try:
                self._registrar.enrol(plain_id, without_hidden(person.name), looks, overrides, most=MOST_LOOKS)
            except InputError as error:
                if plain_id == person.id:
                    raise
                raise InputError(f"'{printable(person.id)}' would be imported as {plain_id!r}, but {error}") from error
        return plain_id
