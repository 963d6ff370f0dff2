"""Linking and unlinking nodes."""

from collections import defaultdict
from typing import Any

from ....core.errors import AxiomError
from ...execution.registry import note
from ...inspection.shading import is_working
from ..common.node_lookup import SocketKey, find_sockets, socket_type, sockets_by_key, usable_sockets
from .forbidden import refuse_forbidden_node

_CONVERTIBLE = {"VALUE", "INT", "BOOLEAN", "VECTOR", "RGBA", "ROTATION"}
# A link that names no input goes to one of these even if it is taken. Otherwise a shader would go into Volume.
_MAIN_INPUTS = {
    "OUTPUT_MATERIAL": ("Surface",),
    "OUTPUT_WORLD": ("Surface",),
    "BSDF_PRINCIPLED": ("Base Color", "Normal"),
}


def link_nodes(source: Any, from_key: SocketKey | None, sink: Any, to_key: SocketKey | None) -> Any:
    tree = source.id_data
    refuse_forbidden_node(sink)
    if to_key is None and sink.type in ("OUTPUT_MATERIAL", "OUTPUT_WORLD") and "VOLUME" in source.type:
        to_key = "Volume"
    if _feeds(sink, source):
        raise AxiomError(f"A link from {source.name!r} to {sink.name!r} would make a cycle.")
    outputs = usable_sockets(source.outputs) if from_key is None else find_sockets(source, "outputs", from_key)
    inputs = usable_sockets(sink.inputs) if to_key is None else find_sockets(sink, "inputs", to_key)
    if not (outputs and inputs):
        raise AxiomError(f"{sink.name!r} has no inputs." if outputs else f"{source.name!r} has no outputs.")
    start, end = min(((start, end) for start in outputs for end in inputs), key=_link_rank)
    if end.is_linked and not end.is_multi_input and (old := end.links[0]).from_socket != start:
        note(f"This replaced the link {describe_link(old)}.")
    link = tree.links.new(start, end)
    if not is_working(link):
        raise AxiomError(broken_link_message(link))
    return link


def _link_rank(pair: tuple[Any, Any]) -> tuple[bool, ...]:
    """Sorts pairs of sockets, best first: convertible types, a main input, the same type, then a free input."""
    start, end = pair
    main_inputs = _MAIN_INPUTS.get(end.node.type, ())
    is_minor = end.identifier not in main_inputs
    is_taken = not main_inputs and end.is_linked and not end.is_multi_input and end.links[0].from_socket != start
    is_convertible = start.type == end.type or {start.type, end.type} <= _CONVERTIBLE
    return not is_convertible, is_minor, start.type != end.type, is_taken


def _feeds(node: Any, other: Any) -> bool:
    """Whether links lead from `node` to `other`, directly or not."""
    following = defaultdict(list)
    for link in node.id_data.links:
        following[link.from_node].append(link.to_node)
    reached = set(pending := [node])
    while pending:
        pending += (found := set(following[pending.pop()]) - reached)
        reached |= found
    return other in reached


def broken_link_message(link: Any) -> str:
    start, end = link.from_socket, link.to_socket
    if start.type == end.type or {start.type, end.type} <= _CONVERTIBLE - {"ROTATION"}:
        cause = "the input takes a single value and is given a field, or the link leaves a zone"
    else:
        cause = f"a {socket_type(start)} output cannot feed a {socket_type(end)} input"
    inputs = ", ".join(
        f"{key!r} ({socket_type(socket)})" for key, socket in sockets_by_key(link.to_node.inputs).items()
    )
    return f"The link {describe_link(link)} is invalid: {cause}. The inputs of {link.to_node.name!r}: {inputs}."


def unlink_nodes(tree: Any, source: Any, from_key: SocketKey | None, sink: Any, to_key: SocketKey | None) -> list[str]:
    """Removes every link that matches the given nodes and sockets, and returns their descriptions."""
    if not (source or sink) or (from_key is not None and not source) or (to_key is not None and not sink):
        raise AxiomError("UNLINK needs from_node or to_node, and a socket needs its node.")
    found = list(tree.links)
    if source:
        starts = list(source.outputs) if from_key is None else find_sockets(source, "outputs", from_key)
        found = [link for link in found if link.from_socket in starts]
    if sink:
        ends = list(sink.inputs) if to_key is None else find_sockets(sink, "inputs", to_key)
        found = [link for link in found if link.to_socket in ends]
    if not found:
        near = [describe_link(link) for link in tree.links if link.to_node == sink or link.from_node == source]
        raise AxiomError(f"There is no such link. The links there: {'; '.join(near[:10]) or 'none'}.")
    described = list(map(describe_link, found))
    for link in found:
        tree.links.remove(link)
    return described


def describe_link(link: Any) -> str:
    def end(socket: Any, sockets: Any) -> str:
        key = next((key for key, other in sockets_by_key(sockets).items() if other == socket), socket.identifier)
        return f"{socket.node.name}: {key}"

    return f"{end(link.from_socket, link.from_node.outputs)} -> {end(link.to_socket, link.to_node.inputs)}"
