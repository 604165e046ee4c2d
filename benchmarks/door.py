"""The door's own job at default settings: members are enrolled bare, and they and strangers visit covered.

dlib gets the mean of a person's vectors, and the lowest threshold that, in hindsight, makes no more wrong matches on
these very visits than we do or than the rate allows.
"""

import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from common import HOOD, MASK, bundle, options, photographs_of, run_parts, show  # isort: skip
from described import described  # isort: skip

import numpy as np

import perigate
from perigate.config import Recognition
from perigate.core.errors import InputError
from perigate.decide.recorded import decide_sample
from perigate.gallery.store import StoredLook
from perigate.identity.enrolment import Overrides, Registrar
from perigate.identity.identifier import Identifier, Probe
from perigate.identity.migration import migrate
from perigate.identity.sampling import Sample
from perigate_training.augment import hardships, wear
from perigate_training.data.table import read_table
from perigate_training.evaluation.rates import upper_bound

RATE = Recognition().false_accept_rate
shuffle = random.Random(0)


def usable(photographs: list, garments: tuple = ()) -> list[np.ndarray]:
    pictures = (described(photograph, garments) for photograph in photographs)
    return [picture.template for picture in pictures if picture and not picture.fault]


def looks(photographs: list, garments: tuple = ()) -> list[StoredLook]:
    return [StoredLook(b"", np.zeros((2, 5, 2)), template) for template in usable(photographs, garments)]


@contextmanager
def empty_gallery() -> Iterator[perigate.Gallery]:
    with tempfile.TemporaryDirectory() as folder, perigate.Gallery(Path(folder, "site.db"), create=True) as gallery:
        migrate(gallery, bundle)
        with gallery.transaction():
            yield gallery


def tally(person: str, named: str | None, is_member: bool) -> Counter:
    if is_member:
        return Counter(member_visits=1, recognised=int(named == person), wrong=int(named not in (None, person)))
    return Counter(stranger_visits=1, strangers_in=int(named is not None))


def run_site(members: dict, visits: list, garments: tuple, rate: float = RATE, enrolled_in: tuple = ()) -> Counter:
    """`members` has each one's photographs, and a visit is some photographs of one person."""
    counts = Counter()
    with empty_gallery() as gallery:
        registrar = Registrar(bundle, gallery)
        for person, photographs in members.items():
            with suppress(InputError):
                registrar.enrol(person, None, looks(photographs, enrolled_in), Overrides())
        identifier = Identifier(bundle, gallery, Recognition(false_accept_rate=rate))
        counts.update(members=len(members), enrolled=identifier.people)
        for visit in visits:
            probes = [Probe(template, template) for template in usable(visit, garments)]
            named = decide_sample(identifier, Sample(probes)).person
            counts.update(tally(visit[0].person, named, visit[0].person in members))
            counts.update(usable_visits=int(bool(probes)))
    return counts


def dlib_recognises(sites: list, garments: tuple, mistakes: int) -> int:
    def mean(photographs: list, worn: tuple) -> np.ndarray:
        vectors = [picture.dlib for each in photographs if (picture := described(each, worn))]
        return np.mean(vectors, axis=0) if vectors else np.full(128, 9.0)

    right, wrong = [], []
    for members, visits in sites:
        enrolled = np.array([mean(photographs, ()) for photographs in members.values()])
        for visit in visits:
            distances = np.linalg.norm(enrolled - mean(visit, garments), axis=1)
            (right if list(members)[distances.argmin()] == visit[0].person else wrong).append(distances.min())
    return int(np.count_nonzero(right < np.sort(wrong)[mistakes]))


def report(what: str, sites: list, garments: tuple) -> None:
    counts = Counter()
    for members, visits in sites:
        counts.update(run_site(members, visits, garments))
    if options.teacher:
        mistakes = max(counts["strangers_in"] + counts["wrong"], int(RATE * counts["stranger_visits"]))
        counts["dlib_recognised"] = dlib_recognises(sites, garments, mistakes)
    show(what, **counts, strangers_in_at_most=upper_bound(counts["strangers_in"], counts["stranger_visits"]))


def grouped(photographs: list, key) -> dict:
    groups = defaultdict(list)
    for photograph in photographs:
        groups[key(photograph)].append(photograph)
    return groups


def one_camera() -> None:
    """Half of those who came twice are enrolled from five pictures of one session; then the halves swap."""
    for name in ("muct", "georgia-tech"):
        sessions = grouped(photographs_of(name), lambda photograph: (photograph.person, photograph.session))
        visits = [each[start : start + 5] for each in sessions.values() for start in range(0, len(each) - 2, 5)]
        by_person = grouped(visits, lambda visit: visit[0].person)
        returning = sorted(person for person, own in by_person.items() if own[0][0].session != own[-1][0].session)
        sites = []
        for half in (returning[::2], returning[1::2]):
            members = {person: by_person[person][0] for person in half}
            enrolled_at = {(person, own[0].session) for person, own in members.items()}
            sites.append((members, [each for each in visits if (each[0].person, each[0].session) not in enrolled_at]))
        report(f"{name}, masked", sites, MASK)
        report(f"{name}, hooded", sites, HOOD)


def other_days() -> None:
    """Fifty are enrolled from three news photographs, and every other picture is one visit."""
    people = grouped(photographs_of("lfw"), lambda photograph: photograph.person)
    chosen = shuffle.sample(sorted(person for person, own in people.items() if len(own) >= 6), 50)
    visits = [[each] for person, own in people.items() for each in own[3 * (person in chosen) :]]
    report("lfw, masked", [({person: people[person][:3] for person in chosen}, visits)], MASK)


def enrolment() -> None:
    """How often sets of news photographs are accepted."""
    people = [own for own in grouped(photographs_of("lfw"), lambda each: each.person).values() if len(usable(own)) >= 3]
    people = [looks(own)[:3] for own in people]
    counts = Counter()
    for own, other in zip(people, people[1:] + people[:1], strict=True):
        trials = {
            "three of one": [own],
            "one of each of two": [[own[0], other[0]]],
            "a stranger added": [own, other[:1]],
        }
        for name, steps in (trials | {"a stranger among three, and stored": [own + other[:1]]}).items():
            with empty_gallery() as gallery, suppress(InputError):
                done = [Registrar(bundle, gallery).enrol("one", None, step, Overrides()) for step in steps]
                counts[name] += other[0] not in done[-1].doubtful
    show("lfw, enrolments accepted", sets=len(people), **counts)


def groups() -> None:
    """Sites of 25 people of one group and gender, each enrolled from one picture, with the rate set to 1%."""
    rows = read_table(options.dataset / "fairface" / "index.csv", ["race", "gender"])
    labels = {row.person: (row.text("race"), row.text("gender")) for row in rows}
    totals = defaultdict(Counter)
    for (group, _), crowd in sorted(grouped(photographs_of("fairface"), lambda each: labels[each.person]).items()):
        for _ in range(20):
            order = shuffle.sample(crowd, len(crowd))
            counts = run_site({each.person: [each] for each in order[:25]}, [[each] for each in order[25:]], MASK, 0.01)
            totals[group].update(counts)
            totals["all"].update(counts)
    show(
        "fairface, % of strangers let in",
        **{g: 100 * n["strangers_in"] / n["usable_visits"] for g, n in totals.items()},
    )


def poor_pictures() -> None:
    """Thirty members, of whom three are enrolled from a poor picture; strangers come in the same state."""
    crowd = list({each.person: each for each in photographs_of("congress")}.values())
    kinds = {
        "sunglasses": (wear.sunglasses,),
        "blur and noise": (hardships.blurred, hardships.grainy),
        "brows covered, blur and noise": (hardships.brows_covered, hardships.blurred, hardships.grainy),
        "over-exposure": (hardships.overexposed,),
        "dim or backlit": (hardships.dark,),
    }
    for name, worn in kinds.items():
        counts = Counter()
        for _ in range(10):
            order = shuffle.sample(crowd, len(crowd))
            with empty_gallery() as gallery:
                for number, each in enumerate(order[:30]):
                    if own := looks([each], worn if number < 3 else ()):
                        gallery.add(each.person, None, own)
                identifier = Identifier(bundle, gallery, Recognition())
                for each in order[30:]:
                    probes = [Probe(template, template) for template in usable([each], worn)]
                    let_in = decide_sample(identifier, Sample(probes)).person is not None
                    counts.update(visits=1, refused_by_name=int(not probes), strangers_in=int(let_in))
        show(f"congress, {name}", **counts)


def glasses() -> None:
    """Webcam clips. Half are enrolled without glasses, and every other clip is one visit; then the halves swap."""
    clips, counts = photographs_of("zju"), Counter()
    plain = [clip for clip in clips if clip.session == "plain"]
    for members in (plain[::2], plain[1::2]):
        with tempfile.TemporaryDirectory() as folder:
            config, visits = perigate.Config(state=folder), [clip for clip in clips if clip not in members]
            for clip in members:
                perigate.enroll(clip.person, clip.path, config)
            for clip, answer in zip(visits, perigate.identify([clip.path for clip in visits], config), strict=True):
                counts.update(tally(clip.person, answer.decision.person, clip.person in {m.person for m in members}))
                counts[clip.session] += answer.decision.person == clip.person
    show("zju", **counts)


run_parts(one_camera, other_days, enrolment, groups, poor_pictures, glasses)
