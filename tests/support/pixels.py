"""A tiny render to assert on."""

import tempfile
from pathlib import Path

import bpy
import numpy as np


def front_view(sky=1, width=1.8, pixels=24):
    """Renders what is at the origin under an even white sky. Returns rows of linear pixels, bottom row first."""
    picture = bpy.data.scenes.new("Front view")
    camera = bpy.data.objects.new("Front view", bpy.data.cameras.new("Front view"))
    camera.data.type, camera.data.ortho_scale, camera.location.y = "ORTHO", width, -10
    camera.rotation_euler.x = np.pi / 2
    for item in (camera, *(item for item in bpy.context.scene.objects if item.type != "LIGHT")):
        picture.collection.objects.link(item)
    picture.camera, picture.world = camera, bpy.data.worlds.new("Front view")
    picture.world.use_nodes = True
    picture.world.node_tree.nodes["Background"].inputs[0].default_value = (sky, sky, sky, 1)
    render = picture.render
    render.engine, render.resolution_x, render.resolution_y = "CYCLES", pixels, pixels
    picture.cycles.samples, picture.cycles.use_denoising = 16, False
    with tempfile.TemporaryDirectory() as folder:
        render.image_settings.file_format, render.filepath = "OPEN_EXR", str(Path(folder, "view.exr"))
        bpy.ops.render.render(write_still=True, scene=picture.name)
        image = bpy.data.images.load(render.filepath)
        found = np.array(image.pixels).reshape(pixels, pixels, 4)[..., :3]
    bpy.data.batch_remove([image, picture.world, camera.data, camera, picture])
    return found
