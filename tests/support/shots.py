"""Small stages, rendered as the scene is set up: with its own world, lights, camera and compositor."""

import tempfile
from pathlib import Path

import bpy
import numpy as np
import OpenEXR
from mathutils import Vector
from PIL import Image

from .fingerprint import fingerprint, nodes, settings
from .steps import done, undo


def empty_stage(unit=1, sky=0):
    """Leaves only the camera in the scene, under an even sky."""
    scene = bpy.context.scene
    bpy.data.batch_remove([bpy.data.objects["Cube"], bpy.data.objects["Light"]])
    scene.unit_settings.scale_length, scene.render.engine = unit, "CYCLES"
    scene.world.node_tree.nodes["Background"].inputs[0].default_value = (sky, sky, sky, 1)
    scene.camera.data.clip_end = 1000 / unit
    scene.cycles.use_denoising, scene.cycles.filter_width = False, 0.01


def _stand(item, metres, target):
    item.location = Vector(metres) / bpy.context.scene.unit_settings.scale_length
    away = Vector(metres) - Vector(target)
    item.rotation_euler = away.to_track_quat("Z", "Y").to_euler() if away.xy.length or away.z < 0 else (0, 0, 0)


def view_from(metres, width=None, target=(0, 0, 0)):
    """Places the camera. A width, in metres, makes it orthographic."""
    scene = bpy.context.scene
    _stand(scene.camera, metres, target)
    scene.camera.data.type = "ORTHO" if width else "PERSP"
    scene.camera.data.ortho_scale = (width or 1) / scene.unit_settings.scale_length


def sun_from(direction):
    """Adds a sun so strong that a white surface facing it renders as 1."""
    bpy.context.scene.collection.objects.link(sun := bpy.data.objects.new("Lamp", bpy.data.lights.new("Lamp", "SUN")))
    sun.data.energy, sun.data.angle = np.pi, 0
    _stand(sun, direction, (0, 0, 0))


def shader_of(name):
    return next(n for n in bpy.data.objects[name].active_material.node_tree.nodes if n.type == "BSDF_PRINCIPLED")


def matte(kind, name, **placing):
    done("create_object", type=kind, name=name, **placing)
    done("create_material", name=name, color="white", roughness=1, object_names=[name])
    shader_of(name).inputs["Specular IOR Level"].default_value = 0


def show_input(name, socket):
    """Makes the object glow with what its shader gets in this input."""
    shader = shader_of(name)
    tree = shader.id_data
    glow = tree.nodes.new("ShaderNodeEmission")
    tree.links.new(shader.inputs[socket].links[0].from_socket, glow.inputs[0])
    tree.links.new(glow.outputs[0], tree.get_output_node("ALL").inputs[0])
    bpy.data.objects[name].active_material.cycles.emission_sampling = "NONE"


def shoot(size=(32, 32), samples=4, *, alpha=False):
    """Renders the scene, at its own size if `size` is None. Returns rows of linear pixels, top row first."""
    scene = bpy.context.scene
    render, scene.cycles.samples = scene.render, samples
    scene.world.cycles.sampling_method, scene.world.cycles.sample_map_resolution = "MANUAL", 32  # It is quicker.
    if size:
        render.resolution_x, render.resolution_y = size
    with tempfile.TemporaryDirectory() as folder:
        render.image_settings.file_format, render.filepath = "OPEN_EXR", str(Path(folder, "shot.exr"))
        render.image_settings.color_mode = "RGBA"
        bpy.ops.render.render(write_still=True)
        pixels = OpenEXR.File(render.filepath).channels()["RGBA"].pixels.astype("f4")
    return pixels[..., 3] if alpha else pixels[..., :3]


def save_map(path, values):
    """Saves a texture from rows of values between 0 and 1, top row first. A single colour fills a small image."""
    values = np.array(values, "f4")
    values = np.tile(values, (4, 4, 1)) if values.ndim == 1 else values
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray((values * 255).round().astype("u1")).save(path)
    return str(path)


def _whole_state():
    scene, layer, data = bpy.context.scene, bpy.context.view_layer, bpy.data
    compositor = scene.compositing_node_group if hasattr(scene, "compositing_node_group") else scene.node_tree
    return fingerprint() | {
        "data": [sorted(kind.keys()) for kind in (data.images, data.worlds, data.node_groups)],
        "cameras": [(camera.lens, settings(camera.dof)) for camera in data.cameras],
        "render": (settings(scene.render), settings(layer), layer.aovs.keys(), nodes(compositor)),
    }


def assert_one_undo_takes_back(tool, /, **arguments):
    bpy.ops.ed.undo_push(message="The artist's work")
    before = _whole_state()
    done(tool, **arguments)
    assert _whole_state() != before
    assert undo()
    assert _whole_state() == before
