"""Work on assets that are built from nodes."""

from typing import Any

import numpy as np

from ...facts import is_same, modifier_inputs
from ...task import Outcome, require
from ..measures import bounds, close, instances, named, now_and_before, points, real_work, shader_input
from ..scenes import parts
from ..scenes.garden import PATH_HALF_WIDTH, POST_WIDTH, garden

_SCATTER = ("node_groups/Scatter Stones/*", "objects/Meadow/modifiers", "objects/Meadow/shape")


def _stone_places() -> Any:
    return np.array([matrix.translation for matrix, _ in instances("Meadow")]).reshape(-1, 3)


@real_work("nodes", garden, changes=("objects/Yard Fence/modifiers", "objects/Yard Fence/shape"))
def closer_posts_on_one_fence(_: Outcome) -> None:
    posts = [size for _, size in instances("Yard Fence")]
    require(len(posts) in (24, 25), f"The fence has {len(posts)} posts, where 25 cm apart makes 25.")
    require(close(posts[0], (POST_WIDTH, POST_WIDTH, 0.9)), "The posts have another size.")


@real_work("nodes", garden, changes=("node_groups/Fence/*", "objects/* Fence/modifiers", "objects/Garden Fence/shape"))
def expose_the_post_width(_: Outcome) -> None:
    for name, width, height in (("Garden Fence", 0.15, 1.2), ("Yard Fence", POST_WIDTH, 0.9)):
        given = modifier_inputs(named(name).modifiers[0]).get("Post Width")
        require(is_same(given, width), f"{name} has no input Post Width of {width}.")
        posts = [size * np.array(matrix.to_scale()) for matrix, size in instances(name)]
        require(posts and close(posts[0], (width, width, height)), f"The posts of {name} are not {width} m square.")


@real_work("nodes", garden, changes=_SCATTER)
def stones_off_the_path(outcome: Outcome) -> None:
    now = _stone_places()
    require(not (np.abs(now[:, 0]) < PATH_HALF_WIDTH).any(), "Stones lie on the path.")
    meadow = named("Meadow")
    meadow.vertex_groups["Path"].remove(range(len(meadow.data.vertices)))
    meadow.data.update()
    require((np.abs(_stone_places()[:, 0]) < PATH_HALF_WIDTH).any(), "The gap does not follow the vertex group.")
    require(close(bounds("Meadow")[:, :2], [(-4, -4), (4, 4)], 0.15), "The meadow has another size.")
    outcome.start_again()
    beside = [(np.abs(places[:, 0]) > PATH_HALF_WIDTH + 0.5).sum() for places in (now, _stone_places())]
    require(0.8 < beside[0] / beside[1] < 1.25, f"Beside the path lie {beside[0]} stones, where {beside[1]} did.")


@real_work("nodes", garden, changes=_SCATTER)
def stones_of_many_sizes(outcome: Outcome) -> None:
    scales = np.array([matrix.to_scale() for matrix, _ in instances("Meadow")])
    require(len(scales) and close(np.ptp(scales, axis=1), 0), "The stones are gone, or stretched.")
    low, high = scales.min(), scales.max()
    require(0.499 < low < 0.6 and 1.4 < high < 1.501, f"Their scales run from {low:.2f} to {high:.2f}.")
    require(close(*now_and_before(outcome, _stone_places)), "The stones have moved.")


def _with_a_broken_fence() -> None:
    garden()
    tree = named("Fence", "node_groups")
    size = next(node for node in tree.nodes if node.type == "COMBXYZ" and node.inputs["X"].default_value)
    tree.links.new(tree.nodes["Group Input"].outputs["Spacing"], size.inputs["Z"])
    next(node for node in tree.nodes if node.bl_idname == "GeometryNodeCurveToMesh").mute = True


@real_work("nodes", _with_a_broken_fence, changes=("node_groups/Fence/nodes", "objects/* Fence/shape"))
def mend_the_fence_tree(outcome: Outcome) -> None:
    def fences() -> Any:
        return np.sort(points("Garden Fence", "Yard Fence"), axis=0)

    require(close(*now_and_before(outcome, fences, garden)), "The fences are not whole.")


_WOOD = ("materials/Weathered Wood/nodes", "objects/Gate/look")


@real_work("nodes", garden, changes=_WOOD)
def roughness_from_the_grain(outcome: Outcome) -> None:
    def with_grain(value: float, name: str) -> Any:
        """What reaches an input if the Grain node gives this value everywhere."""
        tree = (material := named("Weathered Wood", "materials").copy()).node_tree
        require("Grain" in tree.nodes, "The Grain node is gone.")
        (constant := parts.node(tree, "ShaderNodeValue").outputs[0]).default_value = value
        for link in [link for link in tree.links if link.from_node.name == "Grain"]:
            tree.links.new(constant, link.to_socket)
        return shader_input(outcome, material, name)

    def wiring() -> set[Any]:
        tree = named("Weathered Wood", "materials").node_tree
        scales = {(node.name, node.inputs["Scale"].default_value) for node in tree.nodes if node.type == "TEX_NOISE"}
        return scales | {(link.from_node.name, link.to_node.name, link.to_socket.name) for link in tree.links}

    wired = wiring()
    found = [with_grain(value, "Roughness").mean() for value in (0, 0.5, 1)]
    require(close(found, (0.4, 0.6, 0.8), 0.02), f"The grain gives a roughness of {np.round(found, 2).tolist()}.")
    require(close(*now_and_before(outcome, lambda: with_grain(0.5, "Base Color")), 0.02), "The colour has changed.")
    require(wired >= wiring(), "Nodes that were there have been changed or unlinked.")


def _slabs(added: list[Any]) -> list[Any]:
    slabs = [item for item in added if item.type == "MESH"]
    require(len(slabs) == 5, f"There are {len(slabs)} slabs, not 5.")
    return sorted(slabs, key=lambda item: bounds(item)[0, 1])


def _artist_nudges_a_slab(added: list[Any]) -> None:
    middle = _slabs(added)[2]
    middle.location.x += 0.35
    middle.name = "Loose Slab"


@real_work("builds", garden, adds=None, meanwhile=(_artist_nudges_a_slab,))
def stepping_stones_made_wider(outcome: Outcome) -> None:
    for position, slab in enumerate(_slabs(outcome.added)):
        x, y = 0.35 * (position == 2), position - 3
        wanted = [(x - 0.35, y - 0.35, 0), (x + 0.35, y + 0.35, 0.04)]
        require(close(bounds(slab), wanted, 0.01), f"{slab.name} is not 70 cm across where the artist left it.")
    named("Loose Slab")
