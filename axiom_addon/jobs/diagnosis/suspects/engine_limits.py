"""What the scene's engine cannot render. Cycles may be standing in, so none of it is tried."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import bpy

from ....findings.wording import quoted
from ....inspection.shading import EEVEE
from ..changes import settings
from ..contents import Contents, plain_value
from ..suspect import Bar, Suspect
from .materials import is_glass

_ONLY_EEVEE = ("SHADERTORGB", "EEVEE_SPECULAR")
_ONLY_CYCLES = ("BSDF_TOON", "BSDF_HAIR", "BSDF_HAIR_PRINCIPLED", "BSDF_SHEEN", "BSDF_RAY_PORTAL", "BEVEL", "SCRIPT")
_ONLY_CYCLES_OUTPUTS = ("Pointiness", "Random Per Island")
# What one of EEVEE's shaders can read on most graphics cards.
_MAX_ATTRIBUTES, _MAX_IMAGES = 14, 24


def suspects(contents: Contents) -> Iterator[Suspect]:
    scene = contents.scene
    for material, users in contents.materials.items():
        nodes = [node for _, node in contents.nodes_of(material)] if users else []
        if contents.engine == "EEVEE":
            yield from _in_eevee(scene, material, nodes, users)
            yield from _needs_raytracing(scene, material, nodes, users)
        elif contents.engine == "CYCLES":
            yield from _in_cycles(scene, material, nodes, users)
    if contents.engine != "EEVEE":
        return
    unable = partial(_needs_cycles, scene)
    if contents.camera and contents.camera.data.type == "PANO" and bpy.app.version < (5, 3):
        yield unable(contents.camera, f"EEVEE cannot render the panoramic camera {quoted(contents.camera)}.")
    for item in (item for item in contents.rendered if item.is_shadow_catcher):
        yield unable(item, f"{quoted(item)} is a shadow catcher, which EEVEE renders as an ordinary surface.")
    for lamp in contents.lamps:
        if any(node.type.startswith("TEX_") for _, node in contents.nodes_of(lamp.data)):
            fault = f"EEVEE ignores the texture or IES nodes of the light {quoted(lamp)}."
            yield unable(lamp, fault, bar=Bar.HINT)
    for _, node in contents.nodes_of(contents.world):
        if node.type == "TEX_SKY" and node.sun_disc and not any(lamp.data.type == "SUN" for lamp in contents.lamps):
            yield unable(contents.world, "EEVEE leaves out the sun disc of a sky texture, and its light.", bar=Bar.HINT)


def _needs_cycles(scene: Any, subject: Any, fault: str, users: Sequence[Any] = (), bar: Bar = Bar.UNTRIED) -> Suspect:
    changes, explains = settings(scene, "render", engine="CYCLES"), "pink black color shadow empty alpha unlike"
    return Suspect("needs_cycles", subject, fault, "Render with Cycles", changes, bar, explains, users)


def _in_cycles(scene: Any, material: Any, nodes: list[Any], users: list[Any]) -> Iterator[Suspect]:
    for node in nodes:
        name = f"The material {quoted(material)} has a {node.bl_label} node"
        if node.type in _ONLY_EEVEE:
            fault, changes = f"{name}, which Cycles cannot render.", settings(scene, "render", engine=EEVEE)
            yield Suspect(
                "needs_eevee", material, fault, "Render with EEVEE", changes, Bar.UNTRIED, "black color", users
            )
        elif node.type == "SCRIPT" and not scene.cycles.shading_system:
            fault, remedy = f"{name}, and Open Shading Language is off.", "Switch Open Shading Language on"
            yield Suspect("needs_osl", material, fault, remedy, [], Bar.UNTRIED, "black color", users)


def _in_eevee(scene: Any, material: Any, nodes: list[Any], users: list[Any]) -> Iterator[Suspect]:
    name, unable = quoted(material), partial(_needs_cycles, scene, material, users=users)
    for node in nodes:
        outputs = [socket.name for socket in node.outputs if socket.is_linked and socket.name in _ONLY_CYCLES_OUTPUTS]
        if node.type in _ONLY_CYCLES or outputs:
            what = outputs[0] if outputs else f"a {node.bl_label} node"
            bar = Bar.UNTRIED if node.type in ("SCRIPT", "BSDF_RAY_PORTAL") else Bar.HINT  # It imitates the others.
            yield unable(f"The material {name} uses {what}, which EEVEE does not support.", bar=bar)
    layers = {getattr(node, key, "") for node in nodes for key in ("layer_name", "attribute_name", "uv_map")} - {""}
    images = {(node.image, node.interpolation) for node in nodes if getattr(node, "image", None)}
    for used, limit, kind in ((layers, _MAX_ATTRIBUTES, "attributes and UV maps"), (images, _MAX_IMAGES, "textures")):
        if (count := len(used)) > limit:
            yield unable(f"The material {name} reads {count} {kind}, too many for EEVEE's limit, so it renders pink.")


def _needs_raytracing(scene: Any, material: Any, nodes: list[Any], users: list[Any]) -> Iterator[Suspect]:
    name, raytracing = quoted(material), settings(scene, "eevee", use_raytracing=True)
    if is_glass(nodes):
        if changes := raytracing + settings(material, use_raytrace_refraction=True):
            fault = (
                f"The glass {name} is opaque in EEVEE: refraction needs both Raytracing and the material's Raytraced "
                "Transmission."
            )
            explains = "black alpha empty color"
            yield Suspect("no_refraction", material, fault, "Switch both on", changes, Bar.UNTRIED, explains, users)
    elif raytracing and any(map(_shines, nodes)):
        fault = f"Raytracing is off in EEVEE, so {name} mirrors no object, and its emission lights nothing."
        explains = "black empty"
        yield Suspect("no_raytracing", material, fault, "Switch Raytracing on", raytracing, Bar.HINT, explains, users)


def _shines(node: Any) -> bool:
    is_metal = node.type in ("BSDF_GLOSSY", "BSDF_METALLIC") or (plain_value(node, "Metallic") or 0) > 0.5
    return is_metal or node.type == "EMISSION" or (plain_value(node, "Emission Strength") or 0) > 0
