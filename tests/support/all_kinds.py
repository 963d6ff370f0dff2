"""A scene with a datablock of every kind that this Blender has, and with data that Blender itself keeps changing."""

import tempfile
import wave
from pathlib import Path

import bpy

NAME = "Own"
# What `new` takes after the name.
_ARGUMENTS = {
    "objects": (None,),
    "curves": ("CURVE",),
    "lights": ("SPOT",),
    "lightprobes": ("SPHERE",),
    "textures": ("CLOUDS",),
    "images": (8, 8),
    "node_groups": ("GeometryNodeTree",),
}


def kinds():
    properties = bpy.data.bl_rna.properties
    return [item.identifier for item in properties if item.type == "COLLECTION" and item.identifier != "all_ids"]


def furnish(folder=None):
    folder = Path(folder or tempfile.mkdtemp())
    for kind in kinds():
        if hasattr(items := getattr(bpy.data, kind), "new"):
            items.new(NAME, *_ARGUMENTS.get(kind, ()))
    _load_files(folder)
    _add_objects()
    bpy.context.view_layer.update()


def _load_files(folder):
    image = bpy.data.images.new("Picture", 8, 8)
    image.filepath_raw, image.file_format = str(folder / "picture.png"), "PNG"
    image.save()
    bpy.data.movieclips.load(image.filepath_raw)
    with wave.open(str(folder / "sound.wav"), "wb") as sound:
        sound.setparams((1, 2, 8_000, 0, "NONE", ""))
        sound.writeframes(bytes(800))
    bpy.data.sounds.load(str(folder / "sound.wav"))
    (folder / "cache.abc").touch()
    bpy.ops.cachefile.open(filepath=str(folder / "cache.abc"))
    linked = bpy.data.objects.new("Linked", bpy.data.meshes["Cube"].copy())
    bpy.data.libraries.write(str(folder / "library.blend"), {linked})
    bpy.data.batch_remove([linked, linked.data])
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True) as (_, wanted):
        wanted.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(wanted.objects[0])


def _add_objects():
    cube = bpy.data.objects["Cube"]
    cube.shape_key_add(name="Basis")
    cube.shape_key_add(name="Smile").keyframe_insert("value")
    cube.vertex_groups.new(name="Bone").add(range(8), 0.5, "REPLACE")
    cube.driver_add("delta_location", 0).driver.expression = "frame / 10"
    for kind in ("BEVEL", "SUBSURF", "DECIMATE", "DISPLACE", "ARRAY"):
        cube.modifiers.new(kind, kind)
    bpy.ops.object.modifier_add(type="NODES")
    bpy.ops.node.new_geometry_node_group_assign()
    bpy.data.objects["Camera"].constraints.new("TRACK_TO").target = cube
    texture = bpy.data.materials["Material"].node_tree.nodes.new("ShaderNodeTexImage")
    texture.image = bpy.data.images["Picture"]
    bpy.ops.object.armature_add(location=(0, 5, 0))
    bone = bpy.context.object.pose.bones[0]
    bone.keyframe_insert("location")
    bone.constraints.new("IK").target = cube
    bpy.ops.object.text_add()
    bpy.ops.object.metaball_add()
    bpy.ops.object.add(type="LATTICE")
    bpy.ops.curve.primitive_bezier_circle_add()
    (bpy.ops.object.gpencil_add if bpy.app.version < (4, 3) else bpy.ops.object.grease_pencil_add)(type="MONKEY")
    for kind in ("CLOTH", "SOFT_BODY", "PARTICLE_SYSTEM", "COLLISION"):
        bpy.ops.mesh.primitive_plane_add(location=(9, 0, 0))
        bpy.context.object.name = kind
        bpy.context.object.modifiers.new(kind, kind)
    bpy.ops.mesh.primitive_cube_add(location=(-9, 0, 0))
    bpy.ops.rigidbody.object_add()
