"""Trains the chosen parts of a bundle, and writes it."""

import logging
import shutil
from dataclasses import dataclass, replace

from perigate.bundle import CALIBRATION, MATCHERS, Bundle, to_json
from perigate.core.errors import SetupError
from perigate.locate.locator import Locator
from perigate_training.card import write_card
from perigate_training.data.faces import Face, read_faces
from perigate_training.data.labelled import Labelled, list_entries, load_labelled
from perigate_training.data.photographs import INDEX, Photograph, all_photographs, indexes
from perigate_training.embedding.teacher_file import TEACHER_NAME, read_teacher_file
from perigate_training.evaluation.segmentation import WHOLE, LayerScores, score_segmentation
from perigate_training.matchers.calibration import calibrate, require_enough_people
from perigate_training.matchers.classical import fit_classical
from perigate_training.plan import PARTS, Plan
from perigate_training.segmenter.recipes import RECIPES
from perigate_training.segmenter.train import train_segmenter

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Built:
    """`comparison` has the base's and the new bundle's segmentation scores, on a plain folder's held-out people."""

    bundle: Bundle
    comparison: dict[str, LayerScores]


def train(plan: Plan) -> Built:
    """A full dataset rebuilds every part by default, and a plain folder of labelled pictures the segmenter."""
    if not plan.dataset.is_dir():
        raise SetupError(f"{plan.dataset}: no such folder")
    if plan.out.exists() and (not plan.out.is_dir() or any(plan.out.iterdir())):
        raise SetupError(f"{plan.out} exists already; name a new folder")
    plan.out.parent.mkdir(parents=True, exist_ok=True)
    full = bool(indexes(plan.dataset)) and not (plan.dataset / INDEX).exists()
    plan = replace(plan, parts=plan.parts or (PARTS if full else ("segmenter",)))
    bundle = base = Bundle.load(plan.base)
    _check_teacher(plan, full)
    labelled, faces, photographs = _read_full(plan, base) if full else _read_plain(plan, base)
    crowd = all_photographs(plan.dataset, "tune") if full else []
    set_aside = [photograph for photograph in photographs if photograph.named and photograph.set_aside]
    if recalibrating := {"embedding", "matchers"} & set(plan.parts):
        require_enough_people(set_aside)
    if {"locator", "embedding"} & set(plan.parts):
        from perigate_training import networks  # the only parts that need torch

    if "locator" in plan.parts:
        bundle = bundle.replacing(networks.locator_parts(plan, base, faces))
    if "segmenter" in plan.parts:
        recipe = replace(RECIPES[plan.recipe], pixels=round(RECIPES[plan.recipe].pixels * plan.effort))
        bundle = bundle.replacing(train_segmenter(labelled.train, Locator(bundle), recipe, plan.seed))
    if "embedding" in plan.parts:
        learners = [photograph for photograph in photographs if not photograph.set_aside]
        bundle = bundle.replacing(networks.embedding_parts(plan, bundle, learners))
    if "matchers" in plan.parts:
        named = [face for face in faces if face.named and not face.set_aside]
        bundle = bundle.replacing({MATCHERS: to_json(fit_classical(bundle, named))})
    if recalibrating:
        # A site's few people may tighten the thresholds, but cannot show that looser ones are safe.
        calibration = calibrate(bundle, set_aside, crowd, recalibrating, only_tighten=plan.fine_tune or not full)
        bundle = bundle.replacing({CALIBRATION: to_json(calibration)})

    compared = {"base": base, "new": bundle} if labelled.test else {}
    comparison = {name: score_segmentation(each, labelled.test)[0].layers[WHOLE] for name, each in compared.items()}
    bundle.save(plan.out, write_card(plan, bundle, base, labelled, photographs, comparison))
    shutil.rmtree(plan.checkpoints.parent, ignore_errors=True)
    return Built(bundle, comparison)


def _check_teacher(plan: Plan, full: bool) -> None:
    """Before hours are spent on the other parts."""
    needed = full and "embedding" in plan.parts and not plan.fine_tune
    if needed and plan.teacher is None:
        raise SetupError(f"the embedding starts from {TEACHER_NAME}: name it with --teacher; see docs/retraining.md")
    if plan.teacher and not needed:
        raise SetupError("--teacher is only for training the embedding on a full dataset, without --fine-tune")
    if plan.teacher:
        read_teacher_file(plan.teacher)


def _read_full(plan: Plan, base: Bundle) -> tuple[Labelled, list[Face], list[Photograph]]:
    """The test rows' pictures are never opened."""
    photographs = all_photographs(plan.dataset, "train")
    faces = read_faces(plan.dataset) if {"locator", "matchers"} & set(plan.parts) else []
    if "segmenter" not in plan.parts:
        return Labelled([], []), faces, photographs
    entries = [
        entry
        for index in indexes(plan.dataset)
        for entry in list_entries(index.parent)
        if entry.labels and entry.split == "train"
    ]
    return load_labelled(entries, base), faces, photographs


def _read_plain(plan: Plan, base: Bundle) -> tuple[Labelled, list[Face], list[Photograph]]:
    if not plan.fine_tune and {"locator", "embedding"} & set(plan.parts):
        raise SetupError(
            "a plain folder is too little to train the locator or the embedding from nothing; add --fine-tune"
        )
    entries = list_entries(plan.dataset)
    if not entries:
        raise SetupError(f"{plan.dataset}: holds no pictures")
    log.info("checking %d pictures", len(entries))
    labelled = load_labelled(entries, base)
    faces = [Face(e.path, plan.dataset.name, e.person, e.path.name, e.original_landmarks) for e in labelled.train]
    return labelled, faces, list(faces)
