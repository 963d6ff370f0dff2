"""Scenes and measurements for the tests of nodes, scattering and UVs."""

import bpy
import numpy as np
from PIL import Image


def final_mesh(name):
    return bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get()).data


def rendered(folder, side=16):
    """A tiny render's pixels from 0 to 255, with the top row first."""
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.cycles.use_denoising = "CYCLES", 2, False
    scene.render.compositor_device = "CPU"
    scene.render.resolution_x = scene.render.resolution_y = side
    scene.render.filepath, scene.view_settings.view_transform = str(folder / "render.png"), "Standard"
    bpy.ops.render.render(write_still=True)
    return np.array(Image.open(scene.render.filepath).convert("RGB"), dtype=int)


def link_a_cube(folder):
    """Brings in the object Linked from a library, with the material Linked."""
    mesh = bpy.data.objects["Cube"].data.copy()
    mesh.materials[0] = mesh.materials[0].copy()
    mesh.materials[0].name = "Linked"
    item, path = bpy.data.objects.new("Linked", mesh), str(folder / "library.blend")
    bpy.data.libraries.write(path, {item})
    bpy.data.batch_remove([item, mesh, mesh.materials[0]])
    with bpy.data.libraries.load(path, link=True) as (_, wanted):
        wanted.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])


def add_twin(name):
    """Adds a copy of an object, named Twin, which shares its mesh, materials and node groups."""
    twin = bpy.data.objects[name].copy()
    twin.name, twin.location.y = "Twin", 9
    bpy.context.scene.collection.objects.link(twin)


def put_away(name, how):
    item = bpy.data.objects[name]
    if how == "hidden":
        item.hide_set(True)
    elif how == "disabled":
        item.hide_viewport = True
    else:
        store = bpy.data.collections.new("Store")
        bpy.context.scene.collection.children.link(store)
        item.users_collection[0].objects.unlink(item)
        store.objects.link(item)
        bpy.context.view_layer.layer_collection.children["Store"].exclude = True
    bpy.context.view_layer.update()
