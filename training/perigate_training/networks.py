"""The parts that need torch: how long each is trained, from nothing or from a base bundle."""

from perigate.bundle import DETECTOR, EMBEDDING, REFINER, Bundle
from perigate.core.network import Network
from perigate.locate.detector import Detector
from perigate.pipeline import Pipeline
from perigate_training.data.faces import Face, background_paths
from perigate_training.fitting import Schedule
from perigate_training.locator.detector import train_detector
from perigate_training.locator.refiner import train_refiner
from perigate_training.locator.scenes import Scenes
from perigate_training.matchers.embedding import train_embedding
from perigate_training.plan import Plan

# Steps, batch size, learning rate and weight decay.
SETTINGS = {DETECTOR: (8000, 64, 4e-3, 0.03), REFINER: (20000, 64, 3e-3, 0.03), EMBEDDING: (4000, 96, 8e-3, 0.05)}
# Short and gentle, so that a network keeps what it knew.
TUNING_STEPS, TUNING_RATE = 300, 5e-5


def _schedule(plan: Plan, base: Bundle, name: str) -> Schedule:
    steps, batch, rate, decay = SETTINGS[name]
    if plan.fine_tune:
        steps, rate = TUNING_STEPS, TUNING_RATE
    plan.checkpoints.mkdir(parents=True, exist_ok=True)
    checkpoint = (plan.checkpoints / name).with_suffix(".pt")
    return Schedule(
        max(round(steps * plan.effort), 1),
        batch,
        rate,
        plan.seed,
        checkpoint,
        decay,
        base.parts[name] if plan.fine_tune else None,
    )


def locator_parts(plan: Plan, base: Bundle, faces: list[Face]) -> dict[str, bytes]:
    scenes = Scenes(faces, background_paths(plan.dataset))
    detector = train_detector(scenes, _schedule(plan, base, DETECTOR))
    return {
        DETECTOR: detector,
        REFINER: train_refiner(scenes, Detector(Network(detector)), _schedule(plan, base, REFINER)),
    }


def embedding_parts(plan: Plan, base: Bundle, faces: list[Face]) -> dict[str, bytes]:
    return train_embedding(faces, Pipeline(base), _schedule(plan, base, EMBEDDING))
