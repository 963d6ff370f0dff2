import sys

import pytest
from axiom.safety.limits import KEPT_OUTPUT_CHARACTERS, CappedOutput
from hypothesis import given
from hypothesis import strategies as st
from support.steps import names, run


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pass",
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "while True:\n    try:\n        while True: pass\n    finally: continue",
        "import contextlib\nwhile True:\n    with contextlib.suppress(BaseException):\n        while True: pass",
        "try:\n    while True: pass\nexcept: pass",
        "def f():\n    try: f()\n    finally: f()\nf()",
        "f = lambda n: n and f(n - 1) + f(n - 1)\nf(99)",
        "import itertools\n[0 for _ in itertools.count() if False]",
        "import itertools\nsum(itertools.repeat(1))",
        "sum(range(10**15))",
        "any(iter(int, 1))",
        "import time\ntime.sleep(1000)",
        "class Slow:\n    def __str__(self):\n        while True: pass\nresult = Slow()",
        "class Slow(Exception):\n    def __str__(self):\n        while True: pass\nraise Slow",
    ],
)
def test_the_time_limit_stops_it(scene, loop, monkeypatch):
    # An earlier test's garbage may be collected at the recursion limit, where neither its finaliser nor pytest's hook
    # for failed finalisers can run.
    monkeypatch.setattr(sys, "unraisablehook", [].append)
    report = run(f"bpy.ops.mesh.primitive_cone_add()\n{loop}", timeout=0.1)
    assert (report["status"], report["rolled_back"]) == ("timeout", True), report
    assert "Cone" not in names()


def test_a_timeout_says_where_the_script_was(scene):
    assert "while True: pass" in run("while True: pass", timeout=0.05)["traceback"]


def test_huge_output_keeps_its_head_and_tail(scene):
    stdout = run("print('first'); print('x' * 50_000_000); print('last')")["stdout"]
    assert stdout.startswith("first\nxx")
    assert stdout.endswith("xx\nlast\n")
    assert "49,992,012 characters left out" in stdout


@given(st.lists(st.tuples(st.characters(), st.integers(0, 3 * KEPT_OUTPUT_CHARACTERS)), max_size=8))
def test_output_is_the_head_and_tail_of_all_that_was_written(runs):
    output = CappedOutput()
    for character, length in runs:
        output.write(character * length)
    whole, kept = "".join(character * length for character, length in runs), output.getvalue()
    if len(whole) <= 2 * KEPT_OUTPUT_CHARACTERS:
        assert kept == whole
    else:
        assert kept.startswith(whole[:KEPT_OUTPUT_CHARACTERS])
        assert kept.endswith(whole[-KEPT_OUTPUT_CHARACTERS:])
        assert len(kept) < 2 * KEPT_OUTPUT_CHARACTERS + 100


@pytest.mark.parametrize(
    "source",
    ["x = 1\n" * 100_000, "x = " + "(" * 500 + ")" * 500, "x = " + "-" * 50_000 + "1", "x = 1" + " + 1" * 50_000],
    ids=["long", "brackets", "unary", "chain"],
)
def test_oversized_source_is_refused(scene, source):
    report = run(source)
    assert (report["status"], report["audit"]["rules_hit"]) == ("blocked", ["size"])


def test_a_result_is_bounded_json(scene):
    code = "loop = []; loop.append(loop)\nresult = [bpy.data.objects[1], bpy.data.objects[1].scale, float('nan'), loop]"
    assert run(code)["result"][:3] == ["Cube", [1, 1, 1], "nan"]
    assert len(run("result = list(range(1_000_000))")["result"]) <= 10_001
