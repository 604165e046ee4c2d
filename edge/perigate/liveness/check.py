"""What a visit asks of a liveness check. This base is the check that is always passed."""

from perigate.core.vocabulary import Prompt, Proof
from perigate.pipeline import Observation


class LivenessCheck:
    proof = Proof.NONE

    def __init__(self) -> None:
        self.passed = self.proof is Proof.NONE
        self.wrong = False
        self.prompt = Prompt.LOOK_AHEAD

    def watch(self, time: float, observation: Observation) -> None:
        """Called for every frame of the visit."""

    def begin(self, time: float, failures: int = 0) -> None:
        """The person has been recognised, so the time to answer starts. They have failed lately so many times."""

    def interrupt(self, time: float) -> None:
        """The picture jumped, so what came before may have been someone or something else."""

    def failure(self, time: float) -> bool:
        return False
