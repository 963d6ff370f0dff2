"""Setting and reading a node's properties, input values and colour ramp."""

import re
from typing import Annotated, Any, TypedDict

import bpy

from ....core.colors import parse_color, to_hex
from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.registry import note
from ...execution.schema import Between, check
from ..common.arguments import Color
from ..common.node_lookup import (
    is_deprecated,
    matching_sockets,
    normalised_name,
    own_properties,
    socket_type,
    sockets_by_key,
    unknown_socket,
)
from ..common.properties import Property, find_property
from .forbidden import refuse_forbidden_node

# These nodes keep their value on their output.
_CONSTANTS = ("VALUE", "RGB")
_MAX_STOPS = 32
_MAX_SHOWN_CHARACTERS = 200


class RampStop(TypedDict):
    position: Annotated[float, Between(0, 1)]
    color: Color


def set_values(node: Any, properties: dict[str, Any], inputs: dict[str, Any]) -> Json:
    """Sets a node's properties and inputs. Each may be given as the other: Blender 5 made many properties inputs."""
    refuse_forbidden_node(node)
    results, for_sockets = {}, {}
    for key, value in properties.items():
        prop = node.bl_rna.properties.get(re.split(r"[.\[]", str(key))[0])
        # Blender 4.5 has both a property and an input, and some of those properties have no effect.
        if prop is None or (is_deprecated(prop) and matching_sockets(node.inputs, key)):
            for_sockets[key] = value
            continue
        results[key] = _set_property(node, key, value)
        if is_deprecated(prop):
            note(f"{key} of {node.name!r} is deprecated, and Blender may ignore it: {prop.description}")
    # Properties go first, since they decide which sockets there are.
    for key, value in (for_sockets | inputs).items():
        is_socket = any(normalised_name(str(key)) == normalised_name(socket.name) for socket in node.inputs)
        if not is_socket and (name := _matching_property(node, str(key))):
            results[key] = _set_property(node, name, value)
    for key, value in (for_sockets | inputs).items():
        if key not in results:
            results[key] = _set_socket(_matching_socket(node, key), value)
    return results


def _set_property(node: Any, path: str, value: Any) -> Any:
    found = find_property(node, path)
    owner = found.owner
    is_within = owner.id_data == node.id_data and f"{owner.path_from_id()}.".startswith(f"{node.path_from_id()}.")
    if not (is_within or isinstance(owner.id_data, bpy.types.Image)):
        raise AxiomError(f"{path[:100]!r} leads out of the node {node.name!r}. Use set_property for that.")
    found.write(value)
    refuse_forbidden_node(node)  # The write may have given it another group.
    if path == "node_tree" and node.node_tree and node.node_tree.contains_tree(node.id_data):
        raise AxiomError("A node group cannot hold itself.")
    if path.startswith("mapping."):
        node.mapping.update()
    return shown_value(found)


def _matching_property(node: Any, key: str) -> str | None:
    word = normalised_name(key)
    for name, prop in own_properties(node).items():
        if word in (normalised_name(name), normalised_name(prop.name), normalised_name(name.removeprefix("use_"))):
            return name
    return next((name for name in own_properties(node) if word == "type" and name.endswith("_type")), None)


def _matching_socket(node: Any, key: str) -> Any:
    side = "outputs" if node.type in _CONSTANTS else "inputs"
    former = "type" if str(key).endswith("_type") else str(key).removeprefix("use_")
    if found := matching_sockets(getattr(node, side), key) or matching_sockets(getattr(node, side), former):
        return found[0]
    names = ", ".join(own_properties(node)) or "none"
    raise AxiomError(f"{unknown_socket(node, side, key)} Its properties: {names}.")


def _set_socket(socket: Any, value: Any) -> Any:
    where = f"{socket.name!r} of {socket.node.name!r}"
    if not hasattr(socket, "default_value"):
        raise AxiomError(f"{where} is a {socket_type(socket)} socket, which takes a link and no value.")
    found = Property(socket, "default_value")
    try:
        if _has_own_range(socket):
            socket.default_value = check(value, float, where)
        else:
            write_value(found, value)
    except AxiomError as error:
        raise AxiomError(str(error).replace("default_value", f"{where} ({socket_type(socket)})")) from None
    if socket.is_linked and not socket.is_output:
        note(f"{where} is linked, so its value counts only after an UNLINK.")
    elif socket.hide_value and not socket.is_output:
        note(f"{where} is meant for a link, and Blender may ignore its value.")
    return shown_value(found)


def _has_own_range(socket: Any) -> bool:
    """Whether a factor socket may go past the 0 to 1 that Blender reports for it, as IOR or saturation does."""
    is_share = socket.node.type == "BSDF_PRINCIPLED" or normalised_name(socket.name) in ("factor", "roughness", "alpha")
    return socket.bl_idname == "NodeSocketFloatFactor" and not is_share


def write_value(found: Property, value: Any) -> None:
    if found.rna.type == "ENUM":
        value = choose(_menu_choices(found), value, found.name)
    found.write(value)


def _menu_choices(found: Property) -> list[str]:
    """A menu socket's choices. Blender lists them only in the error for an invalid one."""
    try:
        setattr(found.owner, found.name, "\t")
    except TypeError as error:
        return re.findall(r"'(.*?)'(?=, |,?\))", str(error).partition(" not found in ")[2])
    return []


def choose(choices: list[str], value: Any, what: str) -> str:
    if found := [choice for choice in choices if normalised_name(choice) == normalised_name(str(value))]:
        return str(value) if value in found else found[0]
    raise AxiomError(f"{what} must be one of {', '.join(choices) or 'its menu, which is empty'}, not {value!r:.100}.")


def shown_value(found: Property) -> Any:
    value = found.read()
    return value[:_MAX_SHOWN_CHARACTERS] if isinstance(value, str) else value


def set_ramp(node: Any, stops: list[RampStop]) -> list[Json]:
    if node.type != "VALTORGB":
        raise AxiomError(f"Only a Color Ramp node takes a ramp, and {node.name!r} is a {node.bl_rna.name}.")
    if not 0 < len(stops) <= _MAX_STOPS:
        raise AxiomError(f"A ramp has 1 to {_MAX_STOPS} stops, not {len(stops)}.")
    elements = node.color_ramp.elements
    while len(elements) > 1:
        elements.remove(elements[-1])
    # Blender sorts the stops whenever one moves, so they are made in order.
    for index, stop in enumerate(sorted(stops, key=lambda stop: stop["position"])):
        if index:
            elements.new(stop["position"])
        else:
            elements[0].position = stop["position"]
        elements[index].color = parse_color(stop["color"])
    return read_ramp(node)


def read_ramp(node: Any) -> list[Json]:
    return [{"position": round(stop.position, 5), "color": to_hex(stop.color)} for stop in node.color_ramp.elements]


def read_properties(node: Any) -> Json:
    simple = [
        name
        for name, prop in own_properties(node).items()
        if prop.type != "POINTER" or isinstance(getattr(node, name), bpy.types.ID | None)
    ]
    return {name: shown_value(Property(node, name)) for name in simple}


def read_inputs(node: Any) -> Json:
    """The value of each input that is not linked, or its type if it can only be linked."""
    return {
        key: shown_value(Property(socket, "default_value"))
        if hasattr(socket, "default_value") and not socket.hide_value
        else f"({socket_type(socket)})"
        for key, socket in sockets_by_key(node.inputs).items()
        if not socket.is_linked
    }


def read_constant(node: Any) -> Json:
    outputs = node.outputs if node.type in _CONSTANTS else ()
    return {socket.name: shown_value(Property(socket, "default_value")) for socket in outputs}
