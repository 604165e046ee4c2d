"""The parts that need torch: how long each is trained, from nothing or from a base bundle."""

from perigate.bundle import DETECTOR, EMBEDDING, OFFSETS, QUALITY, REFINER, Bundle
from perigate.core.network import Network
from perigate.locate.detector import Detector
from perigate_training.data.faces import Face, background_paths
from perigate_training.data.photographs import Photograph
from perigate_training.embedding.train import fine_tune_embedding, train_embedding
from perigate_training.fitting import Schedule
from perigate_training.locator.detector import train_detector
from perigate_training.locator.refiner import train_refiner
from perigate_training.locator.scenes import Scenes
from perigate_training.plan import Plan

# Steps, batch size, learning rate and weight decay. The embedding's rate is a share of each tensor's size.
SETTINGS = {
    DETECTOR: (8000, 64, 4e-3, 0.03),
    REFINER: (20000, 64, 3e-3, 0.03),
    EMBEDDING: (10000, 64, 3.5e-3, 0.0),
    QUALITY: (7000, 64, 4e-3, 0.05),
    OFFSETS: (6000, 256, 2e-3, 0.1),
}
# Short and gentle, so that a network keeps what it knew.
TUNING_STEPS = 300
TUNING_RATES = {DETECTOR: 5e-5, REFINER: 5e-5, EMBEDDING: 2e-4}


def _schedule(plan: Plan, base: Bundle, name: str) -> Schedule:
    steps, batch, rate, decay = SETTINGS[name]
    if plan.fine_tune:
        steps, rate = TUNING_STEPS, TUNING_RATES[name]
    plan.checkpoints.mkdir(parents=True, exist_ok=True)
    checkpoint = (plan.checkpoints / name).with_suffix(".pt")
    graph = base.parts[name] if plan.fine_tune else None
    return Schedule(max(round(steps * plan.effort), 1), batch, rate, plan.seed, checkpoint, decay, graph)


def locator_parts(plan: Plan, base: Bundle, faces: list[Face]) -> dict[str, bytes]:
    scenes = Scenes(faces, background_paths(plan.dataset))
    detector = train_detector(scenes, _schedule(plan, base, DETECTOR))
    refiner = train_refiner(scenes, Detector(Network(detector)), _schedule(plan, base, REFINER))
    return {DETECTOR: detector, REFINER: refiner}


def embedding_parts(plan: Plan, base: Bundle, photographs: list[Photograph]) -> dict[str, bytes]:
    if plan.teacher is None:
        return fine_tune_embedding(photographs, base, _schedule(plan, base, EMBEDDING))
    schedules = {name: _schedule(plan, base, name) for name in (EMBEDDING, QUALITY, OFFSETS)}
    return train_embedding(photographs, plan.teacher, base, schedules)
