"""Some of the same tasks, asked in Japanese, Chinese and Indonesian."""

from ..probes import require_color, the
from ..scenes import bare, props
from ..task import Outcome, task
from . import adding, building, editing, questions


@task("one_step", "modeling", bare, language="ja", adds=1)
def add_blue_sphere_ja(outcome: Outcome) -> None:
    adding.add_blue_sphere(outcome)


@task("one_step", "scene", props, language="zh", edits=("Crate",))
def move_to_zh(outcome: Outcome) -> None:
    editing.move_to(outcome)


@task("one_step", "materials", props, language="id", edits=("Crate",))
def color_crate_id(outcome: Outcome) -> None:
    require_color(the("Crate"), "red", outcome)


@task("several_steps", "modeling", bare, language="ja", adds=None)
def desk_ja(outcome: Outcome) -> None:
    building.desk(outcome)


@task("several_steps", "modeling", language="zh", deletes=("Cube",), adds=1)
def red_ball_zh(outcome: Outcome) -> None:
    building.red_ball(outcome)


@task("several_steps", "modeling", bare, language="id", adds=None)
def tower_id(outcome: Outcome) -> None:
    building.tower(outcome)


@task("question", "analysis", props, language="ja")
def highest_ja(outcome: Outcome) -> None:
    questions.highest(outcome)
