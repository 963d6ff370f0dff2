"""Scripts that become builds, written as models write them, and plain bpy to measure the result."""

import bpy
from mathutils import Vector

TABLE = """\
# A table for the artist's secret project.
LEG_HEIGHT = 0.7
LEG_COUNT = 4
WIDTH = 1.6
WOOD_COLOR = (0.4, 0.2, 0.1, 1)
bpy.data.objects.remove(bpy.data.objects["Cube"])
wood = bpy.data.materials.get("Wood") or bpy.data.materials.new("Wood")
wood.diffuse_color = WOOD_COLOR

def box(name, size, place):
    bpy.ops.mesh.primitive_cube_add(size=1, location=place)
    part = bpy.context.object
    part.name, part.scale = name, size
    part.data.materials.append(wood)

box("Top", (WIDTH, 0.8, 0.04), (0, 0, LEG_HEIGHT + 0.02))
for number in range(LEG_COUNT):
    along = (number // 2) / max((LEG_COUNT - 1) // 2, 1) - 0.5
    box("Leg", (0.06, 0.06, LEG_HEIGHT), (along * (WIDTH - 0.2), 0.3 if number % 2 else -0.3, LEG_HEIGHT / 2))
"""
# Its sizes are in its meshes, and its parts hang on an empty.
CHAIR = """\
SEAT_HEIGHT = 0.45
SIDES = 8
BEVEL = 0.005
tools.create_object("EMPTY", name="Chair", size=0.2, location=(0, -2, 0))
tools.create_object("CUBE", name="Seat", dimensions=(0.4, 0.4, 0.04), location=(0, 0, SEAT_HEIGHT + 0.02), color="red")
middle = (0, 0, SEAT_HEIGHT / 2)
tools.create_object("CYLINDER", name="Post", radius=0.05, height=SEAT_HEIGHT, location=middle, segments=SIDES)
bpy.data.objects["Seat"].modifiers.new("Edge", "BEVEL").width = BEVEL
for name in ("Seat", "Post"):
    bpy.data.objects[name].parent = bpy.data.objects["Chair"]
"""
LEGS = ["Leg", "Leg.001", "Leg.002", "Leg.003"]
TABLE_PARTS = [*LEGS, "Top"]
CHAIR_PARTS = ["Chair", "Post", "Seat"]


def named(name):
    return bpy.data.objects[name]


def box(name):
    """The lowest and the highest corner of the object's own mesh, in the world."""
    bpy.context.view_layer.update()
    item = bpy.data.objects[name]
    points = [item.matrix_world @ vertex.co for vertex in item.data.vertices]
    return [tuple(round(pick(point[axis] for point in points), 4) + 0 for axis in range(3)) for pick in (min, max)]


def top_of(name):
    return box(name)[1][2]


def move(names, offset):
    for name in names:
        bpy.data.objects[name].location += Vector(offset)


def select(*names):
    for item in bpy.context.view_layer.objects:
        item.select_set(item.name in names)
    bpy.context.view_layer.objects.active = bpy.data.objects[names[0]]


def unused_data():
    kinds = ("objects", "meshes", "materials", "texts", "actions", "collections", "node_groups", "libraries")
    items = [item for kind in kinds for item in getattr(bpy.data, kind)]
    users = bpy.data.user_map(subset=items)
    return sorted(f"{item.id_type} {item.name}" for item in items if not users[item] and item.name != "Dots Stroke")
