"""Ordinary mistakes that would crash or hang Blender."""

# Each with the status of its report, and words in its hints.
FATAL = {
    "a corner past the last vertex": (
        "mesh = bpy.data.meshes.new('Roof')\nmesh.from_pydata([(0, 0, 0), (1, 0, 0), (0, 1, 0)], [], [(1, 2, 3)])",
        "error",
        "Indices count from 0",
    ),
    "bones from an earlier Edit Mode": (
        """bpy.ops.object.armature_add(enter_editmode=True)
spine = [bpy.context.object.data.edit_bones.new('Spine') for _ in range(3)]
for height, bone in enumerate(spine): bone.tail = (0, 0, height + 1)
bpy.ops.object.editmode_toggle()
bpy.ops.object.editmode_toggle()
spine[1].parent = spine[0]""",
        "error",
        "Line 6: This EditBone is from before line 4",
    ),
    "UVs from before Edit Mode": (
        """corners = bpy.context.object.data.uv_layers[0].data
bpy.ops.object.mode_set(mode='EDIT')
bpy.ops.mesh.subdivide()
bpy.ops.object.mode_set(mode='OBJECT')
result = [corner.uv[:] for corner in corners]""",
        "error",
        "Line 5: This bpy_prop_collection is from before line 4",
    ),
    "a point from before more were added": (
        """points = bpy.data.curves.new('Path', 'CURVE').splines.new('POLY').points
first = points[0]
points.add(9_000)
first.radius = 2""",
        "error",
        "Line 4: This SplinePoint is from before line 3",
    ),
    # Whether Blender's own crashes happen depends on its allocator. This one always does.
    "a read far past an array's end": (
        """import numpy
bpy.data.objects['Cube'].location.z = 9
one = numpy.zeros(1)
two = numpy.lib.stride_tricks.as_strided(one, (2,), (2**60,))
result = two[1]""",
        "error",
        "Blender crashed at line 5",
    ),
    "one endless call": (
        "bpy.context.object.data.remesh_voxel_size = 0.0004\nbpy.ops.object.voxel_remesh()",
        "timeout",
        "at line 2",
    ),
    "an endless evaluation": (
        "for _ in range(15): bpy.context.object.modifiers.new('Smooth', 'SUBSURF')",
        "timeout",
        "while evaluating the scene",
    ),
}
CRASH, HANG = FATAL["a read far past an array's end"][0], FATAL["one endless call"][0]
