import json
import re

import pytest
from axiom.axiom_addon.evaluation.wordings import read_wordings
from axiom.core.errors import AxiomError
from axiom.storage.scores import wilson_interval
from hypothesis import given
from hypothesis import strategies as st
from support.commands import axiom, json_lines, red_share
from support.model_server import Fault, Reply, calling

OK, DONE = Reply("OK"), Reply("I did it, <b>perfectly</b>.")
BALL = calling(
    "execute_code", code="tools.delete_objects(['Cube']); tools.create_object('SPHERE', 'Ball', color='red')"
)
VIEWPORT_GREEN = calling("execute_code", code="bpy.data.materials['Material'].diffuse_color = (0, 1, 0, 1)")


@pytest.fixture
def evaluate(server, built_docs, tmp_path):
    wordings = tmp_path / "my wordings é.toml"
    wordings.write_bytes('\ufeffred_ball = ["a red ball", "赤い球"]\r\ncolor_cube = ["a green cube"]\r\n'.encode())

    def run(*flags):
        return axiom("eval", *server.flags(), "--wordings", wordings, "--output", tmp_path / "out", "--json", *flags)

    return run


@pytest.mark.full
def test_it_tells_ran_from_right_and_resumes_after_an_outage(evaluate, server, tmp_path):
    server.script = [OK, BALL, DONE, calling("delete_objects", object_names=["Light"]), DONE, Fault("bad key")]
    stopped = evaluate("--runs", 2)
    assert (stopped.returncode, "goes on from here" in stopped.stderr) == (1, True), stopped.stderr

    server.script = [OK, DONE, calling("execute_code", code="1 / 0"), DONE]
    done = evaluate("--runs", 2, "--no-renders")

    assert "2 of 4 runs are done" in done.stderr
    results = json.loads((tmp_path / "out/results.json").read_bytes())
    assert [(run["prompt"], run["ran"], run["right"], run["deleted_unasked"]) for run in results["runs"]] == [
        ("a red ball", True, True, []),
        ("a green cube", True, False, ["Light"]),
        ("赤い球", False, False, []),
        ("a green cube", False, False, []),
    ]
    total = json_lines(done)[-1]["all"]
    assert (total["ran"]["count"], total["right"], total["unasked_deletions"], total["steps"]) == (
        *(2, {"count": 1, "rate": 0.25, "interval": [0.0456, 0.6994]}, 1, 3),
    )
    assert total["control"] is None
    assert red_share(tmp_path / "out" / results["runs"][0]["picture"]) > 0.02
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert ("renders/red_ball-1.png" in page, "&lt;b&gt;perfectly" in page, "<b>" in page) == (True, True, False)

    server.script = [OK]
    assert "holds runs with without ''" in evaluate("--raw").stderr


def test_raw_code_gets_a_traceback_and_nothing_else(evaluate, server):
    mistake = calling("execute_code", code="bpy.data.objects['Cube'].locaton = (1, 0, 0)")
    server.script = [OK, mistake, calling("set_color", object_name="Cube", color="green"), VIEWPORT_GREEN, DONE]

    (run, _) = json_lines(evaluate("--raw", "--tasks", "materials", "--runs", 1, "--no-renders"))

    failure, refusal, success = map(json.loads, server.seen[-1].results)
    assert (server.seen[-1].tools, "API passages" in str(server.seen[-1].texts)) == (["execute_code"], False)
    assert ("AttributeError" in failure["traceback"], "hints" in failure) == (True, False)
    assert ("no tool" in refusal["hints"][0], "findings" in success) == (True, False)
    assert (run["ran"], run["right"], "not green" in run["fault"]) == (True, False, True)


@pytest.mark.full
def test_a_run_ends_at_the_time_limit(evaluate, server):
    server.script = [OK, Reply("Hm", ending="hang")]
    (run, _) = json_lines(evaluate("--tasks", "red_ball", "--runs", 1, "--time-limit", 1, "--no-renders"))
    assert (run["ran"], run["message"]) == (False, "Stopped at the time limit of 1 s.")


@pytest.mark.full
def test_the_control_stands_beside_every_figure_of_the_readers(server, built_docs, tmp_path):
    (wordings := tmp_path / "w.toml").write_text('color_cube = ["make the cube green", "make the cube less green"]')
    flags = [*server.flags("ollama"), "--wordings", wordings, "--output", tmp_path, "--runs", 2, "--no-renders"]
    server.supports_tools, server.script = False, [Reply('{"steps": []}')]

    done = axiom("eval", *flags)

    assert re.search(r"all +2 +0%.*\n +with no model +2 +50%", done.stdout), done.stdout + done.stderr
    assert "(right with no model)" in done.stderr
    assert "0 of 2 (1 of 2 with no model)" in (tmp_path / "report.html").read_text(encoding="utf-8")
    stored = json.loads((tmp_path / "results.json").read_bytes())
    assert [run.pop("control")["right"] for run in stored["runs"]] == [True, False]

    # Version 1 had no control, so its runs get one.
    (tmp_path / "results.json").write_text(json.dumps(stored | {"version": 1}))
    (summary,) = json_lines(axiom("eval", *flags, "--json"))
    assert [score["right"]["count"] for score in (summary["all"], summary["by_task"]["color_cube"]["control"])] == [
        0,
        1,
    ]
    migrated = json.loads((tmp_path / "results.json").read_bytes())
    assert (migrated["version"], [run | {"control": 0} for run in migrated["runs"]]) == (
        *(2, [run | {"control": 0} for run in stored["runs"]]),
    )


@pytest.mark.full
def test_the_control_alone_needs_no_server(tmp_path):
    (wordings := tmp_path / "w.toml").write_text('color_cube = ["make the cube green"]')
    flags = ["--model", "none", "--wordings", wordings, "--output", tmp_path, "--runs", 1, "--no-renders", "--json"]
    total = json_lines(axiom("eval", *flags))[-1]["all"]
    assert (total["right"]["count"], total["tokens"]) == (1, 0)


def test_a_wrong_task_is_explained(evaluate):
    assert "The nearest: red_ball" in evaluate("--tasks", "redball").stderr


@given(st.integers(1, 10_000).flatmap(lambda count: st.tuples(st.integers(0, count), st.just(count))))
def test_an_interval_holds_the_rate(trial):
    low, high = wilson_interval(*trial)
    assert 0 <= low <= trial[0] / trial[1] <= high <= 1


@pytest.mark.full
def test_real_work_takes_several_prompts_and_counts_replies_and_damage(server, built_docs, tmp_path):
    slabs = "for y in range(-3, 2): bpy.ops.mesh.primitive_cylinder_add(radius=0.2, depth=0.04, location=(0, y, 0.02))"
    wider = "for item in bpy.data.objects:\n    if item.name.startswith({}): item.scale = (1.75, 1.75, 1)"
    for names in (("Cyl", "Loose"), ("Cyl", "Loose", "Gate")):
        server.script += [calling("execute_code", code=slabs), DONE, calling("execute_code", code=wider.format(names))]
        server.script += [DONE]
    server.script.insert(0, OK)
    flags = ["--tasks", "stepping_stones_made_wider", "--runs", 2, "--no-findings", "--output", tmp_path, "--json"]

    right, damaged, summary = json_lines(axiom("eval", *server.flags(), *flags))

    assert (right["right"], damaged["right"], damaged["changed_unasked"]) == (True, False, ["objects/Gate/placement"])
    assert (summary["all"]["replies"], summary["all"]["collateral_damage"]) == (8, 1)
    assert "Loose Slab" in str(server.seen[-1].texts)


def test_a_wording_must_have_as_many_prompts_as_its_task(tmp_path):
    (wordings := tmp_path / "w.toml").write_text('bookcase_made_taller = ["a bookcase"]')
    with pytest.raises(AxiomError, match="must be 2 prompts"):
        read_wordings(wordings)


@pytest.mark.full
def test_the_control_scores_nothing_in_real_work(tmp_path):
    flags = ["--model", "none", "--tasks", "real_work", "--output", tmp_path, "--runs", 1, "--no-renders", "--json"]
    total = json_lines(axiom("eval", *flags))[-1]["all"]
    assert (total["runs"] >= 30, total["right"]["count"]) == (True, 0)
