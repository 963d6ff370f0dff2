"""A reply as the panel reads it: tables, links, plans and places."""

import pytest
from axiom.transcript.entries import Entry
from axiom.transcript.places import named_in, places_found
from axiom.transcript.plans import plan_of
from axiom.transcript.prose import plain_lines, site_of
from hypothesis import given
from hypothesis import strategies as st

STEP = Entry("step", "Added Cone", {"tool": "create_object"})


@pytest.mark.parametrize(
    "markdown",
    [
        "| Name | **Size** |\n|---|:-:|\n| `a|b` | 2 \\| 3 |\n| 木 |",
        "Name | Size\r\n- | -\r\n`a|b` | 2 \\| 3\r\n木 |",
    ],
)
def test_a_table_keeps_its_rows_and_cells(markdown):
    table, after = plain_lines(markdown + "\nThat is all.")
    assert table.rows == (("Name", "Size"), ("a|b", "2 | 3"), ("木", ""))
    assert after.text == "That is all."


@given(st.lists(st.lists(st.text("ab 木", min_size=1).map(lambda t: f"x{t}y"), min_size=3, max_size=3), min_size=2))
def test_a_table_never_loses_a_finished_row_while_it_streams(rows):
    lines = [f"| {' | '.join(row)} |" for row in rows]
    lines.insert(1, "|---|---|---|")
    for count in range(3, len(lines) + 1):
        (table,) = plain_lines("\n".join(lines[:count]))
        assert table.rows == tuple(map(tuple, rows[: count - 1]))


@pytest.mark.parametrize(
    ("markdown", "text", "addresses"),
    [
        ("See **[the manual](https://example.org/a_b#c)**.", "See the manual.", ["https://example.org/a_b#c"]),
        ("At https://example.org/a_b_c.html, or not", "At example.org, or not", ["https://example.org/a_b_c.html"]),
        ("<https://example.org/x>を見て", "example.orgを見て", ["https://example.org/x"]),
        ("[UV](https://example.org/UV_(map))", "UV", ["https://example.org/UV_(map)"]),
        ("[run](file:///bin/sh) `https://example.org`", "run (file:///bin/sh) https://example.org", []),
    ],
)
def test_only_web_addresses_become_links(markdown, text, addresses):
    (line,) = plain_lines(markdown)
    assert (line.text, [link.address for link in line.links]) == (text, addresses)


def test_a_link_shows_the_site_that_it_really_leads_to():
    assert site_of("https://docs.example.org@example.com/manual") == "example.com"


def plan(*entries):
    return plan_of([Entry("reply", entry) if isinstance(entry, str) else entry for entry in entries]).items


def test_only_what_the_model_ticks_is_ticked_though_it_rewords_the_items():
    first = "1. [ ] Build leg 1\n2. [ ] Build leg 2\n3. [ ] Add the wood material\n4. [ ] Light it"
    found = plan(first, STEP, "- [x] build leg 2", STEP, "- [X] Added wood material\n- [x] Light it (two lamps)")
    assert list(found) == ["Build leg 1", "build leg 2", "Added wood material", "Light it (two lamps)"]
    assert list(found.values()) == [False, True, True, True]


def test_a_new_plan_replaces_what_was_not_done():
    found = plan("- [ ] Top\n- [ ] Legs\n- [ ] Drawer", STEP, "- [x] Top", STEP, "- [ ] Legs\n- [ ] Shelf", STEP)
    assert found == {"Top": True, "Legs": False, "Shelf": False}


def test_a_checklist_in_an_answer_is_no_plan():
    assert plan(STEP, "Before you export:\n- [ ] Apply scale\n- [ ] Pack textures") == {}


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ("Choose **Object → Apply → Scale**.", ["Object > Apply > Scale"]),
        ("In Pose Mode: Pose > Apply > Scale", ["Pose > Apply > Scale"]),
        ("Tick Transparent in the Film panel.", ["Render > Film > Transparent"]),
        ("Scale it until it is transparent.", []),
    ],
)
def test_a_place_gets_its_button_where_the_reply_names_it(reply, expected):
    places = [{"path": p} for p in ("Object > Apply > Scale", "Pose > Apply > Scale", "Render > Film > Transparent")]
    assert [place["path"] for place in named_in(reply, places)] == expected


def test_a_script_cannot_make_up_a_place():
    made_up = {"places": [{"path": "File > Quit"}]}
    calls = [{"tool": "execute_code"}, {"tool": "find_in_interface"}]
    results = {"steps": [made_up, {"places": [{"path": "Object > Join"}]}]}
    assert places_found({"tool": "execute_code", "status": "ok", "result": made_up}) == []
    batch = {"tool": "run_batch", "status": "ok", "args": {"steps": calls}, "result": results}
    assert places_found(batch) == [{"path": "Object > Join"}]
