"""Relief and wear, added to the material that an object has."""

from typing import Annotated, Any, Literal

from .....core.colors import parse_color
from .....core.errors import AxiomError
from .....core.report import Json
from ....execution.registry import free, note, tool
from ....execution.schema import Between
from ....inspection.meshes import face_count
from ....inspection.shading import active_output
from ....inspection.space import evaluate, metres_per_unit
from ...common.arguments import Color
from ...common.node_expressions import Graph, current_source
from ..images import find_image, in_color_space
from ..relief import (
    MAX_LEVELS,
    Millimetres,
    Seed,
    add_bump,
    adjust_displacement,
    displace,
    lumps,
    subdivide_evenly,
    surface_metres,
)
from ..shader import principled, surface_colors
from ..slots import own_materials, surfaces
from .mapping import TextureSize, UvMapping, WorldMapping
from .materials import require_uvs
from .sets import MapFile

Amount = Annotated[float, Between(0, 1)]


@tool("changes")
def configure_displacement(
    object_name: str,
    height_m: Annotated[float, "from the lowest point to the highest", Between(0, 10_000)] = 0.01,
    height: Annotated[MapFile, "default: the height that its material has"] = None,
    noise_size_m: Annotated[float | None, "instead of an image: random lumps this wide", Between(1e-6, 1e6)] = None,
    midlevel: Annotated[Amount, "the grey that stays where it is"] = 0.5,
    subdivision_levels: Annotated[int, "each makes four times the faces", Between(0, MAX_LEVELS)] = 4,
    method: Annotated[Literal["BOTH", "DISPLACEMENT", "BUMP"], "BUMP moves nothing, and only shades"] = "BOTH",
    texture_size_m: Annotated[TextureSize, "to lay `height` in the world, not by the UV map"] = None,
    replace_existing: Annotated[bool, "let it replace what is linked to the material's Displacement"] = False,
    seed: Seed = 0,
) -> Json:
    """Make a material's height map really move the surface in renders, so that cobbles or bark show in the outline,
    and subdivide the mesh for it. The mesh itself stays as it is, so measurements do not change."""
    if height is not None and noise_size_m is not None:
        raise AxiomError("Give only one of height and noise_size_m.")
    items = surfaces([object_name])
    if height is not None and not texture_size_m:
        require_uvs(items, ", or give texture_size_m")
    materials = own_materials(items, object_name)
    for material in materials:
        surface_colors(material)
        graph, socket = Graph(material.node_tree), active_output(material).inputs["Displacement"]
        if height is None and noise_size_m is None:
            adjust_displacement(material, socket, height_m, midlevel)
        elif socket.is_linked and not replace_existing:
            raise AxiomError(f"{material.name!r} has a displacement already. Give replace_existing to replace it.")
        elif height is None:
            pattern = lumps(graph, surface_metres(graph, seed), noise_size_m or 1, detail=4)
            displace(graph, socket, pattern, height_m, midlevel)
        else:
            mapping = WorldMapping(graph, texture_size_m) if texture_size_m else UvMapping(graph)
            image = in_color_space(find_image(height), is_color=False)
            displace(graph, socket, mapping.sample(image), height_m, midlevel)
        material.displacement_method = method
        material.max_vertex_displacement = height_m / metres_per_unit()  # Or EEVEE culls displaced faces.
    for item in items:
        subdivide_evenly(item, 0 if method == "BUMP" else subdivision_levels)
    evaluate()
    return _material_names(materials) | {"method": method, "height_m": height_m, "faces": sum(map(face_count, items))}


def _material_names(materials: list[Any]) -> Json:
    return {"materials": [material.name for material in materials]}


@tool("changes", cost=free)
def add_micro_surface_detail(
    object_name: str,
    feature_size_mm: Annotated[Millimetres, "how wide one bump is"] = 1,
    depth_mm: Annotated[Millimetres, "how high"] = 0.1,
    pattern: Annotated[Literal["NOISE", "PORES", "BRUSHED"], "BRUSHED runs along the object's X"] = "NOISE",
    seed: Seed = 0,
) -> Json:
    """Give a surface that looks too smooth or CG a fine relief at real size, such as orange peel, pores, sand casting
    or brushed lines. It only shades, and is laid over the normal map and bumps that the material has."""
    materials = own_materials(surfaces([object_name]), object_name)
    size = feature_size_mm / 1000
    for material in materials:
        normal = principled(material).inputs["Normal"]
        graph = Graph(material.node_tree)
        position = surface_metres(graph, seed)
        if pattern == "PORES":
            cells = graph.node("ShaderNodeTexVoronoi", {"Vector": position, "Scale": 1 / size})
            relief = graph.map_range(cells.outputs["Distance"], (0, 0.5))
        else:
            position = graph.vector("MULTIPLY", position, (0.01, 1, 1)) if pattern == "BRUSHED" else position
            relief = graph.map_range(graph.noise(position, size), (0.2, 0.8))
        add_bump(graph, normal, relief, depth_mm / 1000)
    return _material_names(materials) | {"feature_size_mm": feature_size_mm, "depth_mm": depth_mm, "seed": seed}


@tool("changes", cost=free)
def add_surface_imperfections(
    object_name: str,
    scratches: Amount = 0,
    grain: Annotated[Amount, "smudges and uneven gloss"] = 0,
    dust: Annotated[Amount, "it settles on faces that point up"] = 0,
    dust_color: Color = "#b5ac9c",
    scale_mm: Annotated[Millimetres, "about how long a scratch or a smudge is"] = 30,
    seed: Seed = 0,
) -> Json:
    """Make a surface look used, worn or old, with scratches, grain and dust, each from 0 to 1. They are laid over the
    material's own colour, roughness and normal, and need no UV map."""
    if not (scratches or grain or dust):
        raise AxiomError("Give at least one of scratches, grain and dust, from 0 to 1.")
    materials = own_materials(surfaces([object_name]), object_name)
    size, rgba = scale_mm / 1000, parse_color(dust_color)
    for material in materials:
        inputs = principled(material).inputs
        graph, roughness = Graph(material.node_tree), inputs["Roughness"]
        position = surface_metres(graph, seed)
        if grain:
            unevenness = graph.map_range(graph.noise(position, size, 8), (0.3, 0.7), (-0.15 * grain, 0.35 * grain))
            graph.put(roughness, graph.math("ADD", current_source(roughness), unevenness, clamp=True))
        if scratches:
            marks = _scratches(graph, position, size, scratches)
            graph.put(roughness, graph.mix(marks, current_source(roughness), 0.7))
            add_bump(graph, inputs["Normal"], marks, size / 400, invert=True)
        if dust:
            upward = graph.map_range(graph.split(graph.node("ShaderNodeNewGeometry").outputs["Normal"])[2], (0.3, 0.9))
            patches = graph.map_range(graph.noise(position, size * 2, 10), (0.3, 0.7), (dust**2, dust))
            layer = graph.math("MULTIPLY", upward, patches)
            graph.put(inputs["Base Color"], graph.mix_colors(layer, current_source(inputs["Base Color"]), rgba))
            for name, value in (("Roughness", 1), ("Metallic", 0), ("Transmission Weight", 0)):
                if inputs[name].is_linked or inputs[name].default_value != value:
                    graph.put(inputs[name], graph.mix(layer, current_source(inputs[name]), value))
    note("These do not export. bake_texture turns them into images.")
    return _material_names(materials) | {"scratches": scratches, "grain": grain, "dust": dust, "seed": seed}


def _scratches(graph: Graph, position: Any, size: float, amount: float) -> Any:
    """A mask of scratches. The edges of large Voronoi cells are straight lines, and noise hides most of each."""
    walls = graph.node("ShaderNodeTexVoronoi", {"Vector": position, "Scale": 0.5 / size}, feature="DISTANCE_TO_EDGE")
    lines = graph.map_range(walls.outputs["Distance"], (0, 0.008), (1, 0))
    threshold = 0.66 - 0.2 * amount
    return graph.math(
        "MULTIPLY", lines, graph.map_range(graph.noise(position, size / 1.5), (threshold, threshold + 0.05))
    )
