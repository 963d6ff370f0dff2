"""What goes wrong when other machines render a scene, each of them a few of its frames."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from .....core.delivery_targets import REAL_TIME
from ....findings.wording import listed, quoted
from ...files.external import is_absolute, strips_of
from ..contents import Delivery
from ..fixes import calling, setting, together
from . import Flaw, rule
from .files import is_on_the_farm

_OWN_ENGINES = ("CYCLES", "BLENDER_EEVEE", "BLENDER_EEVEE_NEXT", "BLENDER_WORKBENCH")


@rule("no_camera", "RENDER_FARM")
def no_camera(delivery: Delivery) -> Iterator[Flaw]:
    scene = delivery.scene
    if not (scene.camera or any(marker.camera for marker in scene.timeline_markers) or _covering_strips(scene)):
        cameras = [item for item in scene.objects if item.type == "CAMERA"]
        fix = setting(f"Render through {cameras[0].name}", scene, "camera", cameras[0].name) if cameras else None
        yield Flaw(
            scene,
            "The scene has no active camera, so every frame fails. Choose one.",
            fix or calling("Add a camera", "create_camera"),
        )


@rule("no_view_layer", "RENDER_FARM")
def no_view_layer(delivery: Delivery) -> Iterator[Flaw]:
    if not any(layer.use for layer in delivery.scene.view_layers):
        fix = setting("Render the first view layer", delivery.scene, "view_layers[0].use", True)
        yield Flaw(delivery.scene, "No view layer is used for rendering, so every frame fails. Switch one on.", fix)


def _covering_strips(scene: Any) -> list[Any]:
    strips = [strip for strip in strips_of(scene) if strip.type != "SOUND" and not strip.mute]
    return strips if scene.render.use_sequencer else []


@rule("sequencer", "RENDER_FARM", weight="info")
def sequencer(delivery: Delivery) -> Iterator[Flaw]:
    strips = _covering_strips(scene := delivery.scene)
    if strips and scene.camera and not any(strip.type == "SCENE" for strip in strips):
        message = f"The sequencer's {listed(strips)} is rendered in place of the scene. Switch it off, if not meant."
        yield Flaw(scene, message, setting("Switch the sequencer off", scene, "render.use_sequencer", False))


@rule("output_path", "RENDER_FARM")
def output_path(delivery: Delivery) -> Iterator[Flaw]:
    scene = delivery.scene
    if not (path := scene.render.filepath).startswith("//") and not is_on_the_farm(delivery, path):
        name = bpy.path.clean_name(Path(bpy.data.filepath).stem or scene.name)
        message = f"Frames go to {quoted(path)}, so each stays on the machine that made it. Use a relative path."
        yield Flaw(scene, message, setting("Render beside this file", scene, "render.filepath", f"//render/{name}_"))
    tree = (
        scene.compositing_node_group
        if hasattr(scene, "compositing_node_group")
        else scene.use_nodes and scene.node_tree
    )
    for node in tree.nodes if tree and scene.render.use_compositing else ():
        if node.type == "OUTPUT_FILE" and not node.mute and any(socket.is_linked for socket in node.inputs):
            folder = node.directory if hasattr(node, "directory") else node.base_path
            if is_absolute(folder) and not is_on_the_farm(delivery, folder):
                yield Flaw(
                    scene, f"The compositor's {quoted(node)} writes to {quoted(folder)}. Give it a relative path."
                )


@rule("video_output", "RENDER_FARM")
def video_output(delivery: Delivery) -> Iterator[Flaw]:
    if delivery.scene.render.is_movie_format:
        message = (
            "The output is a video, which several machines cannot write together. Render pictures, and join them later."
        )
        yield Flaw(delivery.scene, message, calling("Render PNG frames", "set_render_settings", file_format="PNG"))


@rule("draft_settings", "RENDER_FARM")
def draft_settings(delivery: Delivery) -> Iterator[Flaw]:
    """Settings that are made for a quick test, and then forgotten."""
    scene, render = delivery.scene, delivery.scene.render
    if render.resolution_percentage < 100:
        fix = setting("Render at full size", scene, "render.resolution_percentage", 100)
        yield Flaw(
            scene, f"Frames are rendered at {render.resolution_percentage}% of their size. Set that to 100.", fix
        )
    if (
        render.use_border
        and (render.border_max_x - render.border_min_x) * (render.border_max_y - render.border_min_y) < 1
    ):
        fix = setting("Render the whole frame", scene, "render.use_border", False)
        yield Flaw(scene, "Only a region of each frame is rendered. Switch Render Region off.", fix)
    if scene.frame_step > 1:
        fix = setting("Render every frame", scene, "frame_step", 1)
        yield Flaw(scene, f"Only one frame in {scene.frame_step} is rendered. Set the Step to 1.", fix)
    if not render.use_overwrite:
        fix = setting("Overwrite old frames", scene, "render.use_overwrite", True)
        yield Flaw(
            scene,
            "Frames from an earlier render would be kept. For a new version, switch Overwrite on.",
            fix,
            is_mild=True,
        )


@rule("frame_rate", *REAL_TIME, "RENDER_FARM")
def frame_rate(delivery: Delivery) -> Iterator[Flaw]:
    render, wanted = delivery.scene.render, delivery.limits.fps
    if wanted and abs((fps := render.fps / render.fps_base) - wanted) > 0.005:
        message = f"The scene has {fps:.5g} frames a second, and the studio uses {wanted:g}."
        fix = calling(f"Use {wanted:g} frames a second", "set_frame_range", fps=wanted)
        # Keys stay on their frames, so another rate would change the speed of every clip.
        yield Flaw(delivery.scene, f"{message} Change it, and retime any animation.", None if bpy.data.actions else fix)


@rule("resolution", "RENDER_FARM")
def resolution(delivery: Delivery) -> Iterator[Flaw]:
    scene, wanted = delivery.scene, delivery.limits.resolution
    if wanted and (size := (scene.render.resolution_x, scene.render.resolution_y)) != tuple(wanted):
        fixes = [setting("", scene, f"render.resolution_{axis}", side) for axis, side in zip("xy", wanted, strict=True)]
        message = "Frames have {} by {} pixels, and the studio uses {} by {}. Change that.".format(*size, *wanted)
        yield Flaw(scene, message, together("Use the studio's resolution", fixes))


@rule("render_engine", "RENDER_FARM", weight="info")
def render_engine(delivery: Delivery) -> Iterator[Flaw]:
    if (engine := delivery.scene.render.engine) not in _OWN_ENGINES:
        yield Flaw(delivery.scene, f"The engine {quoted(engine)} comes from an add-on. Ask whether the farm has it.")


@rule("unbaked_simulation", "RENDER_FARM")
def unbaked_simulation(delivery: Delivery) -> Iterator[Flaw]:
    scene = delivery.scene
    advice = "is not baked, so a machine that starts in the middle gets it wrong. Bake it, and save the file."
    world = scene.rigidbody_world
    bodies = [item for item in scene.objects if item.rigid_body and item.rigid_body.type == "ACTIVE"]
    if bodies and world and world.enabled and not world.point_cache.is_baked:
        yield Flaw(bodies[0], f"The rigid body simulation of {listed(bodies)} {advice}")
    for item in (item for item in scene.objects if not item.hide_render):
        for entry in (entry for entry in item.modifiers if entry.show_render):
            if _is_unbaked(entry):
                yield Flaw(item, f"{quoted(entry)} on {quoted(item)} {advice}")
            elif entry.type == "NODES" and entry.node_group and _simulates(entry.node_group):
                message = f"{quoted(entry)} on {quoted(item)} has a simulation zone. Make sure that it is baked."
                yield Flaw(item, message, is_mild=True)  # Blender does not tell whether it is.


def _is_unbaked(modifier: Any) -> bool:
    if modifier.type == "FLUID":
        return bool(modifier.fluid_type == "DOMAIN" and not modifier.domain_settings.has_cache_baked_data)
    if system := getattr(modifier, "particle_system", None) if modifier.type == "PARTICLE_SYSTEM" else None:
        settings = system.settings
        moves = (
            system.use_hair_dynamics
            if settings.type == "HAIR"
            else settings.physics_type in ("NEWTON", "BOIDS", "FLUID")
        )
        caches = [system.point_cache] if moves else []
    elif canvas := getattr(modifier, "canvas_settings", None):
        caches = [surface.point_cache for surface in canvas.canvas_surfaces if surface.surface_format == "VERTEX"]
    else:
        caches = [modifier.point_cache] if modifier.type in ("CLOTH", "SOFT_BODY") else []
    return not all(cache.is_baked or cache.use_external for cache in caches)


def _simulates(tree: Any) -> bool:
    inner = (node.node_tree for node in tree.nodes if node.type == "GROUP" and node.node_tree)
    return any(node.type == "SIMULATION_OUTPUT" for node in tree.nodes) or any(map(_simulates, inner))


@rule("needs_python", "RENDER_FARM")
def needs_python(delivery: Delivery) -> Iterator[Flaw]:
    advice = "Farms seldom run a file's scripts."
    for data in delivery.reached:
        animations = (getattr(owner, "animation_data", None) for owner in (data, getattr(data, "node_tree", None)))
        drivers = [curve for animation in animations if animation for curve in animation.drivers if not curve.mute]
        if slow := [c.data_path for c in drivers if c.driver.type == "SCRIPTED" and not c.driver.is_simple_expression]:
            yield Flaw(data, f"The driver of {listed(slow)} on {quoted(data)} needs Python. {advice} Bake it to keys.")
    for text in (text for text in bpy.data.texts if text.use_module):
        yield Flaw(
            text,
            f"{quoted(text)} runs when the file is opened. {advice} Make sure that no frame needs it.",
            is_mild=True,
        )
