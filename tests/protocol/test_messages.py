import json
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

import jsonschema
import pytest
from hypothesis import given
from hypothesis import strategies as st

from perigate.protocol.messages import decode, encode, schema

SCHEMA = json.loads(files("perigate.protocol").joinpath("schema.json").read_text())
GOLDEN = {path.stem: json.loads(path.read_text()) for path in sorted((Path(__file__).parent / "golden").iterdir())}
ANYTHING = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | st.text(), st.lists, max_leaves=4)


def test_the_shipped_schema_is_that_of_the_code():
    assert schema() == SCHEMA


@pytest.mark.parametrize("topic", ["decision", "status", "prompt", "roi", "preview"])
def test_golden_messages_are_valid_and_keep_their_form(topic):
    jsonschema.validate(GOLDEN[topic], SCHEMA)
    message = decode(json.dumps(GOLDEN[topic] | {"added_later": 1}).encode())
    assert (message.topic.decode(), json.loads(encode(message))) == (topic, GOLDEN[topic])


def test_another_version_is_refused():
    with pytest.raises(ValueError, match="version"):
        decode(json.dumps(GOLDEN["decision"] | {"version": 2}).encode())


@given(st.sampled_from([(topic, key) for topic, fields in GOLDEN.items() for key in fields]), ANYTHING)
def test_whatever_is_accepted_fits_the_schema(place, value):
    with suppress(ValueError):
        jsonschema.validate(
            json.loads(encode(decode(json.dumps(GOLDEN[place[0]] | {place[1]: value}).encode()))), SCHEMA
        )


@given(st.binary())
def test_junk_is_refused(junk):
    with pytest.raises(ValueError, match="not a version 1"):
        decode(junk)
