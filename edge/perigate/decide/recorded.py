"""Decides a visit that is all at hand, such as a folder of pictures. There is no liveness check."""

import numpy as np

from perigate.core.vocabulary import Outcome, Reason
from perigate.decide.decision import Decision
from perigate.identity.identifier import Identifier, Probe, Rejected
from perigate.identity.sampling import Sample

MOST_LOOKS = 16


def decide_sample(identifier: Identifier, sample: Sample[Probe]) -> Decision:
    """One check, on the looks of the person whom most of them show."""
    if not sample.looks:
        return Decision(Outcome.UNUSABLE, reason=sample.main_fault)
    group = identifier.verifier.group_by_person(np.array([probe.vector for probe in sample.looks]))[0]
    if 2 * len(group) <= len(sample.looks):
        return Decision(Outcome.NO_MATCH, reason=Reason.SEVERAL_PEOPLE, looks=len(sample.looks))
    answer = identifier.identify([sample.looks[number] for number in group], checks=1)
    if isinstance(answer, Rejected):
        return Decision(Outcome.NO_MATCH, reason=answer.reason, looks=len(group))
    return Decision(Outcome.MATCH, answer.person, answer.name, looks=len(group))
