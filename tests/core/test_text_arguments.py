import json

import pytest
from axiom.core.text_arguments import typed_arguments
from hypothesis import given
from hypothesis import strategies as st

NUMBERS = {"type": "array", "items": {"type": "number"}}
NAMES = {"type": "array", "items": {"type": "string"}}
COLOR = {"anyOf": [{"type": "string"}, NUMBERS]}
values = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


@pytest.mark.parametrize(
    ("given_value", "schema", "read"),
    [
        ("0, 3, 0", NUMBERS, [0, 3, 0]),
        (["1", "2.5"], NUMBERS, [1, 2.5]),
        ("None", NUMBERS, None),
        ("['12', '円錐']", NAMES, ["12", "円錐"]),
        ("12", NAMES, "12"),
        ("[1]", {"type": "string"}, "[1]"),
        ("(red)", COLOR, "(red)"),
        ("(1)", COLOR, "(1)"),
        ("NaN", {"type": "number"}, "NaN"),
        ("__import__('os').getpid()", {"type": "integer"}, "__import__('os').getpid()"),
    ],
)
def test_text_is_read_only_where_it_can_mean_nothing_else(given_value, schema, read):
    assert typed_arguments(given_value, schema) == read


@given(st.dictionaries(st.text(), values), st.sampled_from([json.dumps, repr]))
def test_an_object_comes_back_from_json_and_from_python(content, write):
    assert typed_arguments(write(content), {"type": "object"}) == content


@given(st.text() | st.text("[({'\",1-e:", max_size=400), st.sampled_from([NUMBERS, NAMES, COLOR, {"type": "boolean"}]))
def test_any_text_is_read_as_json_or_left_alone(text, schema):
    read = typed_arguments(text, schema)
    assert read == text or (not isinstance(read, str) and json.loads(json.dumps(read)) == read)
