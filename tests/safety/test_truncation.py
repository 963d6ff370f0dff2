from axiom.safety.truncation import cut_to, size_of
from hypothesis import given
from hypothesis import strategies as st

TEXT = st.builds(str.__mul__, st.text(max_size=5), st.integers(0, 200))
VALUES = st.recursive(st.integers() | TEXT, lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner), max_leaves=40)


@given(VALUES, st.integers(50, 3000))
def test_a_value_is_left_alone_or_cut_to_fit(value, limit):
    cut = cut_to(value, limit)
    assert size_of(cut) <= limit
    assert (cut is value) == (size_of(value) <= limit)


def test_short_members_outlast_long_ones():
    cut = cut_to({"names": ["x"] * 5000, "count": 5000}, 500)
    assert (cut["count"], cut["names"][0], "more items" in cut["names"][-1]) == (5000, "x", True)
