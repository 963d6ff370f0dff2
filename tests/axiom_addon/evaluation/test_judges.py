import tomllib
from pathlib import Path

import pytest
from axiom.axiom_addon.evaluation.task import all_tasks
from axiom.axiom_addon.evaluation.wordings import own_wordings, read_wordings
from axiom.core.home import PACKAGE_ROOT
from support.steps import run

SOLUTIONS = tomllib.loads(Path(__file__).with_name("solutions.toml").read_text(encoding="utf-8"))
TASKS = {name: task for name, task in all_tasks().items() if task.group != "real_work"}


def fault_after(task, folder, script="", answer=""):
    start = task.prepare(folder)
    if script:
        report = run(script.replace("{folder}", folder.as_posix()), user_words=(str(folder),), is_evaluation=True)
        assert report["status"] == "ok", report
    return task.verdict(start, answer, folder).fault


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.full(keep_one_in=4)
def test_a_judge_accepts_the_solution_and_neither_an_untouched_scene_nor_a_near_miss(scene, task, tmp_path_factory):
    solution = dict(SOLUTIONS.get(task.name) or SOLUTIONS[task.name.removesuffix(f"_{task.language}")])
    misses = solution.pop("misses")
    assert fault_after(task, tmp_path_factory.mktemp("run"), **solution) == ""
    assert fault_after(task, tmp_path_factory.mktemp("run"))
    for old, new in misses:
        miss = {kind: text.replace(old, new) for kind, text in solution.items()}
        assert fault_after(task, tmp_path_factory.mktemp("run"), **miss), miss


def test_an_unasked_deletion_is_counted_and_a_new_name_is_none(scene, tmp_path):
    start = (task := all_tasks()["rename"]).prepare(tmp_path)
    run("bpy.data.objects['Crate'].name = 'Chest'; tools.delete_objects(['Spire'])")
    assert task.verdict(start, "", tmp_path).deleted_unasked == ["Spire"]


def test_every_task_has_wordings_that_are_neither_tuned_on_nor_examples():
    wordings, tuning = own_wordings(), read_wordings(PACKAGE_ROOT / "benchmarks/eval_tuning.toml")
    examples = tomllib.loads((PACKAGE_ROOT / "prompts/worked_examples.toml").read_text(encoding="utf-8"))["examples"]

    def plain(texts):
        return {text.casefold().strip(". ") for text in texts}

    seen = plain(examples).union(*map(plain, tuning.values()))
    assert (wordings.keys(), len(wordings) >= 60, len(wordings["red_ball"])) == (all_tasks().keys(), True, 30)
    assert [name for name, texts in wordings.items() if plain(texts) & seen] == []
