"""Moves people between galleries. An export is itself a gallery file."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from perigate.bundle import Bundle
from perigate.core.errors import InputError
from perigate.gallery.names import clean_name
from perigate.gallery.store import Gallery
from perigate.identity.enrolment import MOST_LOOKS, Overrides, Registrar
from perigate.identity.looks import renew
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher


def export_people(gallery: Gallery, out: Path, chosen: Sequence[str] = ()) -> int:
    """Write the chosen people, or everyone, to a new file. Returns how many."""
    if out.exists():
        raise InputError(f"{out} exists already")
    with gallery.transaction(writing=False):
        names = {person.id: person.name for person in gallery.people()}
        wanted = list(dict.fromkeys(map(clean_name, chosen))) or list(names)
        if unknown := [person for person in wanted if person not in names]:
            raise InputError(f"{unknown[0]!r} is not enrolled")
        with Gallery(out, create=True) as copy, copy.transaction():
            copy.set_setting("bundle", gallery.setting("bundle"))
            for person in wanted:
                copy.add(person, names[person], gallery.looks(person))
    return len(wanted)


def import_people(bundle: Bundle, gallery: Gallery, source: Path, overrides: Overrides) -> Iterator[str | InputError]:
    """Each person's id once they are in, or why they are not. Templates are remade from the crops."""
    registrar = Registrar(bundle, gallery)
    pipeline, embedding = Pipeline(bundle), default_matcher(bundle)
    with Gallery(source) as other:
        for person in other.people():
            try:
                looks = [renew(pipeline, embedding, look) for look in other.looks(person.id)]
                # Looks that someone vouched for with --changed need not be vouched for again.
                trusted = Overrides(overrides.twin, overrides.changed or gallery.name_of(person.id) is None)
                registrar.enrol(person.id, person.name, looks, trusted, most=MOST_LOOKS)
                yield person.id
            except InputError as error:
                yield error
