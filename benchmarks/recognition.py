"""The default matcher in drawn clothing and by real glasses, and the door at sites of 80 and 500."""

import tempfile
from collections import Counter, defaultdict
from pathlib import Path

from common import dressed, faces_of, show  # isort: skip

import numpy as np

from perigate import Bundle, Gallery
from perigate.capture.pictures import read_picture
from perigate.config import Recognition
from perigate.decide.recorded import decide_sample
from perigate.identity.identifier import Identifier
from perigate.identity.looks import make_look
from perigate.identity.migration import migrate
from perigate.identity.sampling import Sample
from perigate.pipeline import Pipeline
from perigate.recognise.matchers import default_matcher
from perigate_training.augment import wear
from perigate_training.evaluation.rates import upper_bound, verify

bundle, rng = Bundle.load(), np.random.default_rng(1)
pipeline, matcher = Pipeline(bundle), default_matcher(bundle)
sets = {name: faces_of(name) for name in ("muct", "georgia-tech", "imm", "london", "congress")}
OUTFITS = {
    "mask": (wear.mask,),
    "mask and glasses put on": (wear.mask, wear.glasses),
    "mask and clear goggles": (wear.mask, wear.goggles),
    "mask and glare": (wear.mask, wear.glare),
    "mask and hood": (wear.mask, wear.hood),
    "mask and cap over the brows": (wear.mask, lambda canvas: wear.cap(canvas, rim=-0.17)),
}


def equal_error(faces: list, enrolled: list, probes: list) -> float:
    vectors = [
        np.array([matcher.describe(seen.rois) if seen else np.full(size, np.nan) for seen in each])
        for each in (probes, enrolled)
    ]
    return (
        100
        * verify(vectors[0] @ vectors[1].T, [face.person for face in faces], [face.session for face in faces]).eer.value
    )


size = len(matcher.describe(pipeline.analyse(read_picture(sets["muct"][0].path)).rois))
for name in ("muct", "georgia-tech", "imm"):
    faces = [face for face in sets[name] if not face.glasses]
    bare = [pipeline.analyse(read_picture(face.path)) for face in faces]
    for outfit, garments in OUTFITS.items():
        show(
            f"{name}: bare against {outfit}",
            eer=equal_error(faces, bare, [pipeline.analyse(dressed(face, garments, rng)) for face in faces]),
        )
for glasses in (False, True):
    faces = [face for face in sets["muct"] if face.glasses == glasses]
    masked = [pipeline.analyse(dressed(face, (wear.mask,), rng)) for face in faces]
    show(
        f"muct, masked, real glasses: {glasses}",
        people=len({face.person for face in faces}),
        eer=equal_error(faces, masked, masked),
    )

sessions = defaultdict(lambda: defaultdict(list))
for name, faces in sets.items():
    for face in faces:
        sessions[face.person][face.session if name in ("muct", "georgia-tech") else ""].append(face)
sessions = {person: [each[:5] for each in groups.values()] for person, groups in sessions.items()}
returning = sorted(person for person, groups in sessions.items() if sum(len(group) >= 3 for group in groups) > 1)
fillers = defaultdict(list)
for face in (face for name in ("muct", "london", "congress") for face in faces_of(name, "train")):
    fillers[face.person].append(face)


def keep(faces: list) -> list:
    return [
        make_look(matcher, seen)
        for face in faces
        if (seen := pipeline.analyse(read_picture(face.path))) and not seen.fault
    ]


filler_looks = [(person, keep(fillers[person][:5])) for person in rng.permutation(sorted(fillers))[:500]]
visits = {
    person: [
        [pipeline.analyse(dressed(face, (wear.mask,), rng)) for face in group]
        for group in groups
        if len(group) >= 3 or len(groups) == 1
    ]
    for person, groups in sessions.items()
}
for people in (80, 500):
    counts = Counter()
    for members in (returning[0::2], returning[1::2]):
        with tempfile.TemporaryDirectory() as folder, Gallery(Path(folder, "site.db"), create=True) as gallery:
            migrate(gallery, bundle)
            identifier = Identifier(bundle, gallery, Recognition())
            enrolled = [
                (person, keep(next(group for group in sessions[person] if len(group) >= 3))) for person in members
            ]
            with gallery.transaction():
                for person, looks in [entry for entry in enrolled + filler_looks if entry[1]][:people]:
                    gallery.add(str(person), None, looks)
            for person, each in visits.items():
                for visit in each[person in members :]:
                    named = decide_sample(
                        identifier, Sample([identifier.describe(seen) for seen in visit if seen and not seen.fault])
                    ).person
                    if person in members:
                        counts.update(
                            member_visits=1, members_refused=named is None, wrong_person=named not in (None, person)
                        )
                    else:
                        counts.update(stranger_visits=1, strangers_in=named is not None)
    bounds = {
        "refused_at_most": ("members_refused", "member_visits"),
        "let_in_at_most": ("strangers_in", "stranger_visits"),
    }
    show(
        f"site of {people}",
        **{key: int(n) for key, n in counts.items()},
        **{key: upper_bound(counts[a], counts[b]) for key, (a, b) in bounds.items()},
    )
