import pytest
from axiom.core.colors import parse_color, to_hex
from hypothesis import given
from hypothesis import strategies as st


@given(st.binary(min_size=3, max_size=3))
def test_a_hex_colour_survives_the_trip_through_linear(rgb):
    assert to_hex(parse_color(f"#{rgb.hex().upper()}")) == f"#{rgb.hex()}"


def test_mid_grey_is_linear():
    assert parse_color("gray")[0] == pytest.approx(0.2159, abs=1e-4)
