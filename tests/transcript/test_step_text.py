"""The parsers of what models and artists write: Markdown, constants and @ names."""

import pytest
from axiom.core.markdown import blocks, unfenced
from axiom.core.names import mentions
from axiom.storage.buttons import KeptButton, subjects_of
from axiom.storage.fields import AdjustableStep
from axiom.transcript.prose import plain_lines
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("markdown", "expected"),
    [
        ("**Bold**, *slanted* and `a_b * c`", ["Bold, slanted and a_b * c"]),
        ("2 * 3 * 4 of leg_top_left and __init__.py", ["2 * 3 * 4 of leg_top_left and __init__.py"]),
        ("**木**の[説明](http://example.org)", ["木の説明"]),
        ("# Plan\r\n- one\r\n  2. two", ["Plan", "\N{BULLET} one", "   2. two"]),
        ("```python\nx = a ** b  # *so*\n  y", ["x = a ** b  # *so*", "  y"]),
    ],
)
def test_markdown_reads_cleanly(markdown, expected):
    assert [line.marker + line.text for line in plain_lines(markdown)] == expected


@given(st.text("*_`#-|>[]()~\\ \nxy木", max_size=80).filter(lambda text: "```" not in text and "~~~" not in text))
def test_markdown_outside_fences_loses_no_letter(markdown):
    shown = "".join(line.text for line in plain_lines(markdown))
    assert [c for c in shown if c.isalpha()] == [c for c in markdown if c.isalpha()]


@given(st.lists(st.sampled_from(["```", "````", "~~~", "python", "x", " ", "\n", "\r\n"]), max_size=30).map("".join))
def test_the_blocks_make_up_the_whole_text(markdown):
    assert "".join(markdown[block.start : block.end] for block in blocks(markdown)) == markdown


@given(
    st.lists(st.sampled_from(["x = 1", "if x:\n    y = '```'", 's = """\n```\n"""']), min_size=1).map("\n".join),
    st.sampled_from(
        ["{}", "```python\n{}\n```", "\n```\n{}\n```\n", "~~~py\r\n{}\r\n~~~", "```run\n{}```", "```py\n{}"]
    ),
)
def test_only_a_fence_around_the_whole_script_is_taken_off(code, form):
    assert unfenced(form.format(code)) == code


def fields(code):
    return {field.label: field for field in AdjustableStep("execute_code", {"code": code}).fields({})}


def test_which_constants_are_fields():
    found = fields(
        "A, B = 1, -2.5\nTINT = '#ff8800'\nAT = Vector((1, 2, 3))\nTILT = math.radians(30)\nOPEN: bool = True\n"
        "NAME = 'x'\nTWICE = 1\nTWICE = 2\nSUM = A + B\nlower = 3\nif A:\n    INNER = 1"
    )
    kinds = {"A": "whole", "B": "number", "Tint": "color", "At": "vector", "Tilt": "whole", "Open": "flag"}
    assert {label: field.kind for label, field in found.items()} == kinds


@given(st.integers(-999, 999), st.floats(-1e6, 1e6), st.text(max_size=20), st.sampled_from(["\n", "\r\n", "; "]))
def test_new_values_change_nothing_else(count, height, words, separator):
    code = separator.join([f"note = {words!r}", "COUNT = 4", "HEIGHT = -0.5", "result = (note, COUNT, HEIGHT)"])
    changed = AdjustableStep("execute_code", {"code": code}).with_values({"Count": count, "HEIGHT": height}, {})
    exec(changed.arguments["code"], names := {})
    assert names["result"] == (words, count, height)


@given(st.text(min_size=1, max_size=30))
def test_any_selected_name_stays_text_in_a_kept_script(name):
    arguments = {"code": "result = ['Cube', f'Cube{1}']"}
    action = KeptButton("execute_code", arguments, "Do", subjects_of("execute_code", arguments, {"Cube"}))
    exec(action.call_for([name])[1]["code"], names := {})
    assert names["result"] == [name, "Cube1"]


@given(st.text("ab .椅子_1", min_size=1, max_size=12).map(str.strip).filter(bool))
def test_the_longest_name_after_an_at_sign_is_found(name):
    assert mentions(f"move @{name}, please", {name, name[:1], "Cube"}) == ([name], [])
