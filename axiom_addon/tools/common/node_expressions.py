"""Building node trees from Python expressions. Each value is an output socket or a constant."""

from typing import Any

_FOLDED = ("MATH", "VECT_MATH", "SEPXYZ", "COMBXYZ", "VECT_TRANSFORM")


class Graph:
    def __init__(self, tree: Any) -> None:
        self.tree = tree

    def node(self, kind: str, inputs: dict[Any, Any] | None = None, **settings: Any) -> Any:
        node = self.tree.nodes.new(kind)
        node.hide = node.type in _FOLDED
        for name, value in settings.items():
            setattr(node, name, value)
        for name, value in (inputs or {}).items():
            self.put(node.inputs[name], value)
        return node

    def put(self, socket: Any, value: Any) -> None:
        """Links `value` to the input if it is a socket, and otherwise sets it as the input's value."""
        if hasattr(value, "is_output"):
            self.tree.links.new(value, socket)
        elif value is not None:
            socket.default_value = value

    def math(self, operation: str, *values: Any, clamp: bool = False) -> Any:
        return self.node("ShaderNodeMath", dict(enumerate(values)), operation=operation, use_clamp=clamp).outputs[0]

    def vector(self, operation: str, *values: Any) -> Any:
        inputs = {0: values[0], 3: values[1]} if operation == "SCALE" else dict(enumerate(values))
        node = self.node("ShaderNodeVectorMath", inputs, operation=operation)
        return node.outputs[1 if operation in ("DOT_PRODUCT", "LENGTH") else 0]

    def split(self, vector: Any) -> list[Any]:
        return list(self.node("ShaderNodeSeparateXYZ", {0: vector}).outputs)

    def join(self, *parts: Any) -> Any:
        return self.node("ShaderNodeCombineXYZ", dict(enumerate(parts))).outputs[0]

    def map_range(self, value: Any, given: tuple[float, float], wanted: tuple[Any, Any] = (0, 1)) -> Any:
        """Maps `value` from the range `given` to the range `wanted`, clamped."""
        return self.node("ShaderNodeMapRange", dict(enumerate((value, *given, *wanted)))).outputs[0]

    def mix(self, share: Any, first: Any, second: Any) -> Any:
        return self.node("ShaderNodeMix", {0: share, 2: first, 3: second}, data_type="FLOAT").outputs[0]

    def mix_colors(self, share: Any, first: Any, second: Any, blend: str = "MIX") -> Any:
        inputs = {0: share, 6: first, 7: second}
        return self.node("ShaderNodeMix", inputs, data_type="RGBA", blend_type=blend).outputs[2]

    def noise(self, position: Any, size: float, detail: float = 2) -> Any:
        return self.node("ShaderNodeTexNoise", {"Vector": position, "Scale": 1 / size, "Detail": detail}).outputs[0]


def current_source(socket: Any) -> Any:
    """Returns an input's current source, for a Graph to build on: the linked socket, or else its constant."""
    if socket.is_linked:
        return socket.links[0].from_socket
    if socket.hide_value:
        return None
    return socket.default_value if socket.type == "VALUE" else socket.default_value[:]
