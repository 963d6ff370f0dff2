"""A material from a set of maps."""

from typing import Annotated, Any, Literal

import bpy

from .....assets.packages import origin_of
from .....core.errors import AxiomError
from .....core.report import Json
from .....core.texture_sets import recognise
from ....execution.registry import note, tool
from ....execution.schema import Between
from ....inspection.credits import give_credit
from ....inspection.description import some_names
from ....inspection.shading import active_output
from ...common.node_expressions import Graph, current_source
from ..images import has_transparency, in_color_space, open_image
from ..relief import displace
from ..shader import principled
from ..slots import replace_materials, surfaces
from .mapping import TextureSize, UvMapping, WorldMapping
from .sets import COLOR_ROLES, Convention, MapFile, Maps, PackedLayout, SetName, TextureDir, gather_maps

_INPUTS = {"roughness": "Roughness", "metallic": "Metallic", "opacity": "Alpha", "emission": "Emission Color"}


def require_uvs(items: list[Any], remedy: str) -> None:
    if bare := next((item for item in items if item.type == "MESH" and not item.data.uv_layers), None):
        raise AxiomError(f"{bare.name!r} has no UV map. Use unwrap_object first{remedy}.")


@tool("changes")
def create_pbr_material_from_textures(
    material_name: str | None = None,
    object_name: Annotated[str | None, "to put it on, in place of what it has"] = None,
    base_color: MapFile = None,
    roughness: MapFile = None,
    metallic: MapFile = None,
    normal: MapFile = None,
    height: MapFile = None,
    ao: MapFile = None,
    opacity: MapFile = None,
    emission: MapFile = None,
    packed_map: MapFile = None,
    packed_layout: PackedLayout = None,
    normal_convention: Convention = None,
    coordinate_space: Annotated[Literal["UV", "WORLD"] | None, "default UV, but WORLD with texture_size_m"] = None,
    projection: Annotated[Literal["BOX", "FLAT"] | None, "for WORLD: from all sides (default), or from above"] = None,
    texture_size_m: TextureSize = None,
    texture_dir: TextureDir = None,
    set_name: SetName = None,
    glossiness: MapFile = None,
    tiling: Annotated[float, "for UV: how often it repeats", Between(0.001, 10_000)] = 1,
    normal_strength: Annotated[float, Between(0, 10)] = 1,
    height_m: Annotated[float, "from the height map's black to its white", Between(0, 100)] = 0.002,
) -> Json:
    """Build a realistic PBR material from a folder of downloaded texture maps (ambientCG, Poly Haven, Substance), or
    from files given by role, each in its right colour space. It follows the UV map, or lies in the WORLD at a real size
    with no UV map. Height only shades until configure_displacement makes it real."""
    maps = gather_maps(dict(locals()))
    if maps.questions:
        raise AxiomError(" ".join(maps.questions))
    space = coordinate_space or ("WORLD" if texture_size_m else "UV")
    items = surfaces([object_name]) if object_name is not None else []
    if space == "UV":
        if texture_size_m or projection == "BOX":
            raise AxiomError(
                "texture_size_m and the projection BOX are for the coordinate_space WORLD. UV takes tiling."
            )
        require_uvs(items, ", or give texture_size_m to lay the texture in the world")
    elif not texture_size_m:
        raise AxiomError("The coordinate_space WORLD needs texture_size_m: how many metres does one tile cover?")
    elif tiling != 1:
        raise AxiomError(
            "tiling is for the coordinate_space UV. In the WORLD, texture_size_m says how often it repeats."
        )
    material: Any = bpy.data.materials.new((material_name or "").strip() or object_name or "Material")
    shader = principled(material)
    graph = Graph(material.node_tree)
    mapping = (
        WorldMapping(graph, texture_size_m, is_box=projection != "FLAT") if texture_size_m else UvMapping(graph, tiling)
    )
    images: dict[str, Any] = {}
    for role, path in maps.files.items():
        images[role] = in_color_space(open_image(path), is_color=role in COLOR_ROLES, taken=images.values())
    values = _sample_maps(graph, mapping, maps, images)
    if "normal" in images:
        graph.put(shader.inputs["Normal"], mapping.normal(images["normal"], maps.convention, normal_strength))
    if "height" in values:
        displace(graph, active_output(material).inputs["Displacement"], values["height"], height_m)
    _connect(graph, shader.inputs, values)
    for node in graph.tree.nodes:
        if node.type == "TEX_IMAGE" and node.image == images.get("base_color"):
            graph.tree.nodes.active = node  # Solid shading shows the active image node.
    replace_materials(items, material)
    first = next(iter(maps.files.values()))
    give_credit([material], origin_of(first, recognise(first).set_name or first.stem))
    if not items:
        material.use_fake_user = True  # Otherwise saving would drop it.
        note("It is on no object yet. assign_material puts it on one.")
    if space == "WORLD":
        note("It stays in place when an object moves, and does not export. bake_texture can fix it to a UV map.")
    spaces = {image.name: image.colorspace_settings.name for image in images.values()}
    placed = {"coordinate_space": space} | ({"texture_size_m": texture_size_m} if texture_size_m else {})
    return {
        "material": material.name,
        "objects": some_names(items),
        **maps.describe(),
        "color_spaces": spaces,
        **placed,
    }


def _sample_maps(graph: Graph, mapping: WorldMapping | UvMapping, maps: Maps, images: dict[str, Any]) -> dict[str, Any]:
    """Returns an output socket for each role except the normal map."""
    is_alpha = "opacity" in images and (
        maps.files["opacity"] == maps.files.get("base_color") or has_transparency(images["opacity"])
    )
    values = {
        role: mapping.sample(image, "Alpha" if role == "opacity" and is_alpha else "Color")
        for role, image in images.items()
        if role not in ("normal", "packed_map")
    }
    if packed := images.get("packed_map"):
        packed.alpha_mode = "CHANNEL_PACKED"  # Or its alpha would darken the other channels.
        has_colors = min(maps.channels.values()) < 3
        colors = graph.node("ShaderNodeSeparateColor", {0: mapping.sample(packed)}).outputs if has_colors else ()
        values |= {
            role: colors[at] if at < 3 else mapping.sample(packed, "Alpha") for role, at in maps.channels.items()
        }
    return values


def _connect(graph: Graph, inputs: Any, values: dict[str, Any]) -> None:
    for role, name in _INPUTS.items():
        graph.put(inputs[name], values.get(role))
    if "glossiness" in values:
        graph.put(inputs["Roughness"], graph.math("SUBTRACT", 1, values["glossiness"]))
    if "emission" in values:
        inputs["Emission Strength"].default_value = 1
    graph.put(color := inputs["Base Color"], values.get("base_color"))
    if "ao" in values:
        graph.put(color, graph.mix_colors(1, current_source(color), values["ao"], "MULTIPLY"))
