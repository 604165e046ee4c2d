"""What a visit asks of a liveness check."""

from perigate.core.vocabulary import Prompt, Proof
from perigate.pipeline import Observation


class LivenessCheck:
    """This base is the check that is always passed."""

    proof = Proof.NONE
    prompt = Prompt.LOOK_AHEAD

    @property
    def passed(self) -> bool:
        return True

    @property
    def wrong(self) -> bool:
        """Whether it failed by a wrong answer, and not for want of one."""
        return False

    def watch(self, time: float, observation: Observation) -> None:
        """Called for every frame of the visit."""

    def begin(self, time: float, failures: int = 0) -> None:
        """The person has been recognised, so the time to answer starts. They have failed lately so many times."""

    def interrupt(self) -> None:
        """The picture jumped, so what came before may have been someone or something else."""

    def failure(self, time: float) -> bool:
        return False
