"""Decides a visit that is all at hand, such as a folder of pictures. There is no liveness check."""

import numpy as np

from perigate.core.vocabulary import Outcome, Reason
from perigate.decide.decision import Decision
from perigate.identity.identifier import Identifier, Probe, Rejected
from perigate.identity.sampling import Sample

MOST_LOOKS = 16


def decide_sample(identifier: Identifier, sample: Sample[Probe]) -> Decision:
    """One check, on the looks of the person whom most of them show."""
    probes = sample.looks
    if not probes:
        return Decision.refusal(sample.main_fault)
    groups = identifier.verifier.group_by_person(np.array([probe.vector for probe in probes]))
    majority = [probes[number] for number in groups[0]]
    if 2 * len(majority) <= len(probes):
        return Decision.refusal(Reason.SEVERAL_PEOPLE, looks=len(probes))
    answer = identifier.identify(majority, checks=1)
    if isinstance(answer, Rejected):
        return Decision.refusal(answer.reason, looks=len(majority))
    return Decision(Outcome.MATCH, answer.person, answer.name, looks=len(majority))
