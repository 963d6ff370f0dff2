"""A finishing look in the compositor. Its nodes differ between Blender 4 and 5."""

from typing import Annotated, Any

import bpy
import numpy as np

from .....core.colors import parse_color, to_hex
from .....core.errors import AxiomError
from .....core.report import Json
from ....execution.registry import note, tool
from ....execution.schema import Between
from ...common.arguments import Color, to_change
from ...common.node_expressions import Graph
from ...common.replacing import has_its_name, retire_data, seal
from ...nodes.trees import target_to_change

_IS_BLENDER_5 = bpy.app.version >= (5, 0, 0)
_NAME = "Cinematic Look"
_MADE_BY_AXIOM = "axiom_look"
_MIDDLE_GREY = 0.18
_VIGNETTE_PIXELS = 128
_VIGNETTE_OVERSCAN = 1.04
Amount = Annotated[float, Between(0, 1)]


@tool("changes")
def setup_cinematic_compositor(
    bloom: Annotated[Amount, "a glow around what is brighter than white"] = 0.2,
    vignette: Annotated[Amount, "how much darker the corners are"] = 0.3,
    contrast: Annotated[float, "1 leaves it as it is", Between(0.2, 3)] = 1.05,
    saturation: Annotated[float, "0 is black and white", Between(0, 2)] = 1,
    tint: Annotated[Color, "such as #fff0dd for warm"] = "white",
    chromatic_aberration: Amount = 0,
) -> Json:
    """Give renders a film look in post: bloom, vignette, contrast, saturation, a colour grade and lens fringing. It is
    one group node at the end of the compositor, after the artist's own nodes, and calling it again replaces that node.
    start_render and review bundles show it; look does not."""
    rgba, scene = parse_color(tint), to_change(bpy.context.scene)
    tree = target_to_change("COMPOSITOR", None, None).tree
    outer = Graph(tree)
    looks = [node for node in tree.nodes if node.type == "GROUP" and _MADE_BY_AXIOM in (node.node_tree or {})]
    node = max(looks, key=lambda node: has_its_name(node.node_tree), default=None)
    earlier = node.node_tree if node else None
    group: Any = bpy.data.node_groups.new(_NAME, "CompositorNodeTree")
    group[_MADE_BY_AXIOM] = True
    for side in ("INPUT", "OUTPUT"):
        group.interface.new_socket("Image", in_out=side, socket_type="NodeSocketColor")
    graph = Graph(group)
    picture = graph.node("NodeGroupInput").outputs[0]
    if bloom:
        picture = _bloom(graph, picture, bloom)
    if chromatic_aberration:
        picture = _fringes(graph, picture, chromatic_aberration)
    if contrast != 1:  # A gamma curve that keeps middle grey. Blender's contrast node expects display values.
        picture = _node(graph, "ShaderNodeGamma" if _IS_BLENDER_5 else "CompositorNodeGamma", picture, Gamma=contrast)
    gain = _MIDDLE_GREY ** (1 - contrast) / (max(rgba[:3]) or 1)
    picture = _multiply(graph, picture, (*(gain * part for part in rgba[:3]), 1))
    if saturation != 1:
        picture = _node(graph, "CompositorNodeHueSat", picture, Saturation=saturation)
    if vignette:
        picture = _multiply(graph, picture, _vignette(graph), vignette)
    graph.node("NodeGroupOutput", {0: picture})
    _insert(outer, group, node)
    if earlier:
        retire_data(earlier)
    if _NAME not in bpy.data.node_groups:
        group.name = _NAME
    seal(group)
    if not scene.render.use_compositing:
        scene.render.use_compositing = True
        note("Compositing was off for renders, and was switched on.")
    look = {"bloom": bloom, "vignette": vignette, "contrast": contrast, "saturation": saturation, "tint": to_hex(rgba)}
    return {"node_group": group.name, "nodes_in_compositor": len(tree.nodes), **look}


def _insert(graph: Graph, group: Any, earlier: Any) -> None:
    """Puts the group where the `earlier` group node was, or else just before the compositor's output."""
    nodes, kind = graph.tree.nodes, "GROUP_OUTPUT" if _IS_BLENDER_5 else "COMPOSITE"
    if earlier:
        source = earlier.inputs[0].links[0].from_socket if earlier.inputs[0].is_linked else None
        fed = [link.to_socket for link in earlier.outputs[0].links]
        nodes.remove(earlier)
    else:
        source, fed = None, []
    if not fed:
        ends = sorted(
            (node for node in nodes if node.type == kind), key=lambda node: not getattr(node, "is_active_output", True)
        )
        end = ends[0] if ends else graph.node("NodeGroupOutput" if _IS_BLENDER_5 else "CompositorNodeComposite")
        if end.inputs[0].type != "RGBA":
            raise AxiomError("The compositor's first output is no picture. Mend that with edit_node_tree.")
        fed = [end.inputs[0]]
        source = fed[0].links[0].from_socket if fed[0].is_linked else source
    if not source:
        layers = next((node for node in nodes if node.type == "R_LAYERS"), None) or graph.node("CompositorNodeRLayers")
        source = layers.outputs[0]
    node = graph.node("CompositorNodeGroup", node_tree=group, label=_NAME)
    graph.put(node.inputs[0], source)
    for socket in fed:
        graph.put(socket, node.outputs[0])


def _node(graph: Graph, kind: str, picture: Any, **inputs: Any) -> Any:
    return graph.node(kind, {0: picture, **inputs}).outputs[0]


def _multiply(graph: Graph, picture: Any, factor: Any, share: float = 1) -> Any:
    if _IS_BLENDER_5:
        return graph.mix_colors(share, picture, factor, "MULTIPLY")
    return graph.node("CompositorNodeMixRGB", {0: share, 1: picture, 2: factor}, blend_type="MULTIPLY").outputs[0]


def _bloom(graph: Graph, picture: Any, amount: float) -> Any:
    glare = graph.node("CompositorNodeGlare", {0: picture})
    # In each version of Blender, this is the glare type that gives a wide, soft glow of similar strength.
    if _IS_BLENDER_5:
        glare.inputs["Type"].default_value = "Bloom"
    else:
        glare.glare_type = "BLOOM" if "Strength" in glare.inputs else "FOG_GLOW"
    if "Strength" in glare.inputs:
        glare.inputs["Strength"].default_value = amount
    else:  # A mix of -1 is the picture alone, and 0 adds all of the glow.
        glare.mix = amount - 1
    return glare.outputs[0]


def _fringes(graph: Graph, picture: Any, amount: float) -> Any:
    fringed = _node(graph, "CompositorNodeLensdist", picture, Dispersion=amount / 20)
    if _IS_BLENDER_5:
        return fringed
    # Before Blender 5, Lens Distortion makes the picture opaque, so the alpha is put back.
    alpha = graph.node("CompositorNodeSeparateColor", {0: picture}).outputs["Alpha"]
    return graph.node("CompositorNodeSetAlpha", {0: fringed, 1: alpha}, mode="REPLACE_ALPHA").outputs[0]


def _vignette(graph: Graph) -> Any:
    """A vignette mask: a small image stretched over the picture, which works in every version and at any size."""
    images: Any = bpy.data.images
    if not (image := next((image for image in images if _MADE_BY_AXIOM in image), None)):
        image = images.new("Vignette", _VIGNETTE_PIXELS, _VIGNETTE_PIXELS, is_data=True)
        x, y = np.meshgrid(*[np.linspace(-1, 1, _VIGNETTE_PIXELS)] * 2)
        light = 1 - ((x * x + y * y) / 2) ** 1.25
        image.pixels.foreach_set(np.dstack([light, light, light, np.ones_like(light)]).astype("f4").ravel())
        image.pack()
        image[_MADE_BY_AXIOM] = True
    scale = graph.node("CompositorNodeScale", {0: graph.node("CompositorNodeImage", image=image).outputs[0]})
    if _IS_BLENDER_5:
        scale.inputs["Type"].default_value = "Render Size"
        scale.inputs["Extension X"].default_value = scale.inputs["Extension Y"].default_value = "Extend"
        return scale.outputs[0]
    scale.space = "RENDER_SIZE"
    # Before Blender 5, a scaled image fades to black at its edge, so the edge is pushed out of the picture.
    return _node(graph, "CompositorNodeScale", scale.outputs[0], X=_VIGNETTE_OVERSCAN, Y=_VIGNETTE_OVERSCAN)
