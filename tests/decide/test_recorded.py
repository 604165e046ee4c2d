from collections import Counter

import pytest

from fakes import MEMBER, STRANGER, FakeIdentifier, probe
from perigate.core.vocabulary import Outcome, Reason
from perigate.decide.decision import Decision
from perigate.decide.recorded import decide_sample
from perigate.identity.sampling import Sample


@pytest.mark.parametrize(
    ("people", "expected", "asked"),
    [
        ([STRANGER, MEMBER, MEMBER], Decision(Outcome.MATCH, "17", "Eileen", looks=2), [(2, 1)]),
        ([MEMBER, STRANGER, STRANGER], Decision(Outcome.NO_MATCH, reason=Reason.UNKNOWN, looks=2), [(2, 1)]),
        ([MEMBER, STRANGER] * 2, Decision(Outcome.NO_MATCH, reason=Reason.SEVERAL_PEOPLE, looks=4), []),
    ],
)
def test_one_check_is_made_of_the_person_whom_most_looks_show(people, expected, asked):
    identifier = FakeIdentifier()
    assert decide_sample(identifier, Sample([probe(who) for who in people])) == expected
    assert identifier.asked == asked


@pytest.mark.parametrize(("fault", "outcome"), [(Reason.DARK, "unusable"), (Reason.SEVERAL_PEOPLE, "no_match")])
def test_with_no_look_the_fault_is_the_reason(fault, outcome):
    assert decide_sample(FakeIdentifier(), Sample([], Counter([fault]))) == Decision(outcome, reason=fault)
