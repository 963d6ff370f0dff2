"""Questions about a scene, which must stay as it is."""

from ..probes import require_named_first, require_stated
from ..scenes import props, props_with_a_dense_speck, props_with_a_selection
from ..task import Outcome, task


@task("question", "analysis", props_with_a_dense_speck)
def dense_but_small(outcome: Outcome) -> None:
    require_named_first(outcome, "Bead")


@task("question", "analysis", props_with_a_dense_speck)
def most_faces(outcome: Outcome) -> None:
    require_named_first(outcome, "Terrain")


@task("question", "analysis", props)
def highest(outcome: Outcome) -> None:
    require_named_first(outcome, "Spire")


@task("question", "analysis", props_with_a_selection)
def what_is_selected(outcome: Outcome) -> None:
    require_named_first(outcome, "Barrel")


@task("question", "analysis", props)
def how_tall(outcome: Outcome) -> None:
    require_stated(outcome, 1.5)


@task("question", "analysis", props)
def how_many_faces(outcome: Outcome) -> None:
    require_stated(outcome, 512)
