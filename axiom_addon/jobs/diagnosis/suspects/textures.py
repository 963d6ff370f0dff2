"""Images that are missing or misread, and the coordinates and attributes that shader nodes ask for."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any

import bpy
import numpy as np

from ....findings.wording import listed, quoted
from ....inspection.arrays import read_all
from ..changes import Change, by_tool, linking, only_as_proof, part_settings, settings
from ..suspect import Bar, Suspect

# The property in which each kind of node names a layer of the mesh.
_NAMES_LAYER = {"UVMAP": "uv_map", "NORMAL_MAP": "uv_map", "VERTEX_COLOR": "layer_name", "ATTRIBUTE": "attribute_name"}


def suspects(holder: Any, node: Any, users: list[Any]) -> Iterator[Suspect]:
    """For one node that reaches an output. `users` are the objects that render with it."""
    meshes = [item for item in users if item.type == "MESH" and not any(m.type == "NODES" for m in item.modifiers)]
    if node.type in ("TEX_IMAGE", "TEX_ENVIRONMENT"):
        yield from _lost(holder, node, users)
        if node.image and node.image.size[0]:
            yield from _misread(holder, node, users)
            yield from _coordinates(node, meshes)
    elif node.type in _NAMES_LAYER and getattr(node, "attribute_type", "GEOMETRY") == "GEOMETRY":
        yield from _unknown_layer(holder, node, meshes)


def _lost(holder: Any, node: Any, users: list[Any]) -> Iterator[Suspect]:
    image, muted = node.image, part_settings(holder, node, mute=True)
    if not image:
        fault = f"The texture node {quoted(node)} in {quoted(holder)} has no image, so it renders pink or black."
        yield Suspect("no_image", holder, fault, "Mute the node", muted, Bar.VISIBLE, "pink black color", users)
        return
    file, bar = quoted(bpy.path.basename(image.filepath)), Bar.PINK
    remedy = "Find it with File > External Data > Find Missing Files, or the tool relink_file"
    if image.source == "TILED":
        tiles = listed([tile.number for tile in image.tiles], str)
        why = f"of its UDIM tiles {tiles}, one has no file {file}, or the UVs lie in a tile that it lacks"
    elif image.source in ("SEQUENCE", "MOVIE"):
        why = f"the {image.source.lower()} {file} is missing, or has no file or picture for this frame"
        remedy = "Check its files, and the node's frames, start frame and offset"
    elif not image.size[0]:
        why = f"its file {file} is missing or unreadable"
        bar = Bar.CERTAIN if users or isinstance(holder, bpy.types.World) else Bar.VISIBLE
    else:
        return
    fault = f"The image {quoted(image)} in {quoted(holder)} renders pink: {why}."
    # Only the artist knows where the file is, and muting the node would hide that it is lost.
    yield Suspect("missing_image", image, fault, remedy, only_as_proof(muted), bar, "pink color background", users)


def _misread(holder: Any, node: Any, users: list[Any]) -> Iterator[Suspect]:
    image, space = node.image, node.image.colorspace_settings
    name = f"The image {quoted(image)} in {quoted(holder)}"
    for link in node.outputs[0].links:
        target = link.to_socket
        is_normals = link.to_node.type == "NORMAL_MAP"
        if (is_normals or target.name in ("Roughness", "Metallic")) and space.name == "sRGB":
            fault = f"{name} holds data, but its colour space is sRGB, which bends its values."
            changes, bar = (
                settings(image, "colorspace_settings", name="Non-Color"),
                Bar.UNTRIED if is_normals else Bar.HINT,
            )
            yield Suspect("color_space", image, fault, "Set it to Non-Color", changes, bar, "color black", users)
        elif target.name == "Base Color" and space.is_data and not image.is_float:
            fault = f"{name} is a colour, but its colour space is {space.name}, which washes it out."
            changes = settings(image, "colorspace_settings", name="sRGB")
            yield Suspect("color_space", image, fault, "Set it to sRGB", changes, Bar.UNTRIED, "color white", users)
        elif target.name == "Normal" and link.to_node.type.startswith("BSDF"):
            fault = f"{name} is linked straight into Normal, with no Normal Map node between."
            changes = linking(holder, None, target)
            yield Suspect("raw_normal_map", holder, fault, "Unlink it", changes, Bar.VISIBLE, "black color", users)
        if target.name == "Base Color" and image.depth in (32, 128) and not node.outputs[1].is_linked:
            yield from _unused_alpha(holder, node, link.to_node.inputs["Alpha"], users)
    if node.type == "TEX_ENVIRONMENT" and (space.is_data or (image.is_float and space.name == "sRGB")):
        fault = f"{name} has the colour space {space.name}, which is not that of its file."
        wanted = "Linear Rec.709" if image.is_float else "sRGB"
        changes, remedy = settings(image, "colorspace_settings", name=wanted), f"Set it to {wanted}"
        yield Suspect("color_space", image, fault, remedy, changes, Bar.HINT, "color white black background")
    if node.type == "TEX_IMAGE" and isinstance(holder, bpy.types.World) and not node.inputs[0].is_linked:
        fault = f"{name} is in an Image Texture node, which does not wrap round the scene."
        remedy = "Use an Environment Texture node"
        yield Suspect("flat_world_image", holder, fault, remedy, [], Bar.UNTRIED, "background distorted")
    elif users and max(image.size) <= 256 and node.interpolation != "Closest":
        fault = f"{name} has only {image.size[0]} by {image.size[1]} pixels, which interpolation blurs."
        changes = part_settings(holder, node, interpolation="Closest")
        yield Suspect("small_image", image, fault, "Show its pixels sharply", changes, Bar.HINT, "blurry", users)


def _unused_alpha(holder: Any, node: Any, alpha: Any, users: list[Any]) -> Iterator[Suspect]:
    if not alpha.is_linked:
        fault = f"The alpha of the image {quoted(node.image)} is not linked, so its transparent parts render solid."
        changes, explains = linking(holder, node.outputs[1], alpha), "alpha black white background extra"
        yield Suspect("alpha_unlinked", holder, fault, "Link it to Alpha", changes, Bar.ASKED, explains, users)


def _coordinates(node: Any, meshes: list[Any]) -> Iterator[Suspect]:
    source = node.inputs[0]
    while source.is_linked and source.links[0].from_node.type in ("MAPPING", "REROUTE"):
        source = source.links[0].from_node.inputs[0]
    if node.type != "TEX_IMAGE" or (source.is_linked and source.links[0].from_socket.name != "UV"):
        return
    if not source.is_linked and source.node != node:
        fault = f"The node {quoted(source.node)} has no coordinates linked, so {quoted(node.image)} is one flat colour."
        remedy = "Link a Texture Coordinate node's UV to it"
        yield Suspect("no_coordinates", node.image, fault, remedy, [], Bar.UNTRIED, "color", meshes)
    for item in meshes:
        layers = item.data.uv_layers
        rendered = next((layer for layer in layers if layer.active_render), None)
        if not rendered or (_is_collapsed(rendered) and _is_collapsed(layers.active)):
            fault = f"{quoted(item)} has no UV map, or an empty one, so {quoted(node.image)} is one flat colour on it."
            named = {"uv_map_name": rendered.name} if rendered else {}
            changes = by_tool(nullcontext, "unwrap_object", object_name=item.name, **named)
            yield Suspect("no_uv_map", item, fault, "Unwrap it", changes, Bar.UNTRIED, "color black unlike")
        elif rendered != layers.active:
            fault = f"{quoted(item)} renders with the UV map {quoted(rendered)}, but you edit {quoted(layers.active)}."
            changes = settings(item.data, f"uv_layers[{layers.active_index}]", active_render=True)
            changes = [Change(partial(_rendering_with, item.data, layers.active_index), each.step) for each in changes]
            remedy, explains = f"Render with {quoted(layers.active)}", "color distorted unlike"
            bar = Bar.VISIBLE if _is_collapsed(rendered) else Bar.ASKED
            yield Suspect("other_uv_map", item, fault, remedy, changes, bar, explains)


def _is_collapsed(layer: Any) -> bool:
    return bool(len(layer.uv)) and not np.ptp(read_all(layer.uv, "vector", "f4", 2), axis=0).any()


@contextmanager
def _rendering_with(mesh: Any, index: int) -> Iterator[None]:
    """Switching a UV map's `active_render` off does nothing, so the one that had it must get it again."""
    before = next(layer.name for layer in mesh.uv_layers if layer.active_render)
    mesh.uv_layers[index].active_render = True
    try:
        yield
    finally:
        mesh.uv_layers[before].active_render = True


def _unknown_layer(holder: Any, node: Any, meshes: list[Any]) -> Iterator[Suspect]:
    name = _NAMES_LAYER[node.type]
    wanted, is_uv = getattr(node, name), name == "uv_map"
    if wanted:
        lacking = [item for item in meshes if wanted not in item.data.attributes and wanted not in item.vertex_groups]
    elif node.type == "VERTEX_COLOR":
        lacking = [item for item in meshes if not item.data.color_attributes]
    else:
        lacking = meshes if node.type == "ATTRIBUTE" else []
    if lacking:
        kind = "UV map" if is_uv else "attribute"
        fault = f"{quoted(node)} in {quoted(holder)} reads the {kind} {quoted(wanted)}, which {listed(lacking)} lacks."
        if layers := (lacking[0].data.uv_layers if is_uv else lacking[0].data.color_attributes):
            remedy, changes = f"Read {quoted(layers[0])}", part_settings(holder, node, **{name: layers[0].name})
        else:
            remedy, changes = "Mute the node", part_settings(holder, node, mute=True)
        bar = Bar.VISIBLE if layers else Bar.BLACKENS
        yield Suspect("unknown_attribute", holder, fault, remedy, changes, bar, "black color", lacking)
