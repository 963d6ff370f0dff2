"""Laying images onto a surface: by its UV map, or in the world at a real size."""

from functools import cached_property
from typing import Annotated, Any

from ....execution.schema import Between
from ....inspection.space import metres_per_unit
from ...common.node_expressions import Graph

TextureSize = Annotated[float | None, "metres that one tile covers", Between(1e-4, 1e5)]
# How sharply the box projection blends from one side to the next.
_SHARPNESS = 12


def _decoded(graph: Graph, stored: Any, convention: str | None) -> Any:
    """The vector that a normal map's colour encodes. In a DirectX map, green points down."""
    up = -1 if convention == "DIRECTX" else 1
    return graph.vector("MULTIPLY_ADD", stored, (2, 2 * up, 2), (-1, -up, -1))


class UvMapping:
    def __init__(self, graph: Graph, tiling: float = 1) -> None:
        self._graph, self._tiling = graph, tiling

    @cached_property
    def _coordinates(self) -> Any:
        if self._tiling == 1:
            return None
        uv = self._graph.node("ShaderNodeTexCoord").outputs["UV"]
        return self._graph.node("ShaderNodeMapping", {"Vector": uv, "Scale": (self._tiling,) * 3}).outputs[0]

    def sample(self, image: Any, output: str = "Color") -> Any:
        return self._graph.node("ShaderNodeTexImage", {"Vector": self._coordinates}, image=image).outputs[output]

    def normal(self, image: Any, convention: str | None, strength: float) -> Any:
        graph, stored = self._graph, self.sample(image)
        if convention == "DIRECTX":
            red, green, blue = graph.node("ShaderNodeSeparateColor", {0: stored}).outputs
            flipped = {0: red, 1: graph.math("SUBTRACT", 1, green), 2: blue}
            stored = graph.node("ShaderNodeCombineColor", flipped).outputs[0]
        return graph.node("ShaderNodeNormalMap", {"Color": stored, "Strength": strength}).outputs[0]


class WorldMapping:
    """Projects images along the world's axes, from six sides or from above.

    Blender's own box projection chooses its sides in the object's axes, and has no tangents for a normal map.
    """

    def __init__(self, graph: Graph, size: float, *, is_box: bool = True) -> None:
        self._graph = graph
        geometry = graph.node("ShaderNodeNewGeometry").outputs
        self._normal = geometry["Normal"]
        position = graph.vector("SCALE", geometry["Position"], metres_per_unit() / size)
        # For each side: the world directions of the image's right and up, and the side's blend weight.
        self._sides: list[tuple[Any, Any, Any]] = [((1, 0, 0), (0, 1, 0), 1)]
        if is_box:
            x, y, z = (graph.math("SIGN", part) for part in graph.split(self._normal))
            shares = [
                graph.math("POWER", part, _SHARPNESS) for part in graph.split(graph.vector("ABSOLUTE", self._normal))
            ]
            total = graph.math("ADD", graph.math("ADD", *shares[:2]), shares[2])
            rights = (graph.join(0, x, 0), graph.join(graph.math("MULTIPLY", y, -1), 0, 0), graph.join(z, 0, 0))
            ups = ((0, 0, 1), (0, 0, 1), (0, 1, 0))
            self._sides = list(zip(rights, ups, (graph.math("DIVIDE", share, total) for share in shares), strict=True))
        self._side_coordinates = [
            graph.join(graph.vector("DOT_PRODUCT", position, right), graph.vector("DOT_PRODUCT", position, up), 0)
            for right, up, _ in self._sides
        ]

    def _samples(self, image: Any, output: str) -> list[Any]:
        nodes = (
            self._graph.node("ShaderNodeTexImage", {"Vector": coordinates}, image=image)
            for coordinates in self._side_coordinates
        )
        return [node.outputs[output] for node in nodes]

    def _blended(self, values: list[Any]) -> Any:
        if len(values) == 1:
            return values[0]
        total = (0, 0, 0)
        for value, (_, _, share) in zip(values, self._sides, strict=True):
            total = self._graph.vector("MULTIPLY_ADD", value, share, total)
        return total

    def sample(self, image: Any, output: str = "Color") -> Any:
        return self._blended(self._samples(image, output))

    def normal(self, image: Any, convention: str | None, strength: float) -> Any:
        graph, tilts = self._graph, []
        for stored, (right, up, _) in zip(self._samples(image, "Color"), self._sides, strict=True):
            across, upward, out = graph.split(_decoded(graph, stored, convention))
            tilt = graph.vector("MULTIPLY_ADD", right, across, graph.vector("SCALE", up, upward))
            tilts.append(graph.vector("SCALE", tilt, graph.math("DIVIDE", strength, graph.math("MAXIMUM", out, 0.05))))
        return graph.vector("NORMALIZE", graph.vector("ADD", self._normal, self._blended(tilts)))
