"""What one run of training is to do."""

from dataclasses import dataclass
from pathlib import Path

PARTS = ("locator", "segmenter", "embedding", "matchers")


@dataclass(frozen=True)
class Plan:
    """Parts that are not named come from the base bundle. `effort` scales the steps and the pixels."""

    dataset: Path
    out: Path
    parts: tuple[str, ...] = ()
    base: Path | None = None
    teacher: Path | None = None
    recipe: str = "default"
    fine_tune: bool = False
    effort: float = 1.0
    seed: int = 0

    @property
    def checkpoints(self) -> Path:
        """Named by the settings, so that a run goes on only from its own."""
        return (
            self.out.with_name(f"{self.out.name}.checkpoints")
            / f"{self.seed}-{self.effort}-{'tuned' if self.fine_tune else 'new'}"
        )
