"""What the scenes are put together from."""

import math
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import bpy
from mathutils import Matrix, Vector

Point = Sequence[float]
# Vertices and faces.
Shape = tuple[list[Any], list[tuple[int, ...]]]

_BOX_FACES: list[tuple[int, ...]] = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]


def scene() -> Any:
    return bpy.context.scene


def new_scene(sky: float, last_frame: int = 49) -> None:
    """Empties the factory scene, and sets it up for Cycles."""
    bpy.data.batch_remove([*bpy.data.objects, *bpy.data.collections, *bpy.data.materials])
    bpy.data.orphans_purge()
    scene().render.engine, scene().cycles.samples, scene().frame_end = "CYCLES", 64, last_frame
    scene().render.resolution_x, scene().render.resolution_y = 1280, 720
    scene().world.node_tree.nodes["Background"].inputs["Color"].default_value = (sky * 0.8, sky * 0.9, sky, 1)


def collection(name: str) -> Any:
    scene().collection.children.link(made := bpy.data.collections.new(name))
    return made


def box(size: Point, centre: Point = (0, 0, 0)) -> Shape:
    corners = product(*((middle - side / 2, middle + side / 2) for side, middle in zip(size, centre, strict=True)))
    return [Vector(corner) for corner in corners], _BOX_FACES


def lathe(profile: Sequence[tuple[float, float]], sides: int, matrix: Any = None, *, is_closed: bool = True) -> Shape:
    """Turns (radius, height) pairs, from the bottom up, about Z."""
    turns = [math.tau * side / sides for side in range(sides)]
    points = [Vector((radius * math.cos(turn), radius * math.sin(turn), z)) for radius, z in profile for turn in turns]
    faces: list[tuple[int, ...]] = [
        (low + side, low + (side + 1) % sides, low + sides + (side + 1) % sides, low + sides + side)
        for low in range(0, len(points) - sides, sides)
        for side in range(sides)
    ]
    if is_closed:
        faces += [tuple(reversed(range(sides))), tuple(range(len(points) - sides, len(points)))]
    return [(matrix or Matrix()) @ point for point in points], faces


def legs(width: float, depth: float, height: float, thickness: float = 0.05) -> list[Shape]:
    places = product((-width / 2, width / 2), (-depth / 2, depth / 2))
    return [box((thickness, thickness, height), (x, y, height / 2)) for x, y in places]


def mesh(name: str, shapes: Iterable[Shape], surface: Any = None, *, is_smooth: bool = False) -> Any:
    points: list[Any] = []
    faces: list[list[int]] = []
    for own_points, own_faces in shapes:
        faces += [[len(points) + corner for corner in face] for face in own_faces]
        points += own_points
    made: Any = bpy.data.meshes.new(name)
    made.from_pydata(points, [], faces, shade_flat=not is_smooth)
    if surface:
        made.materials.append(surface)
    return made


def place(name: str, data: Any, home: Any, at: Point = (0, 0, 0), heading: float = 0) -> Any:
    item: Any = bpy.data.objects.new(name, data)
    item.location, item.rotation_euler.z = at, math.radians(heading)
    home.objects.link(item)
    return item


def solid(
    name: str, shapes: Iterable[Shape], surface: Any, home: Any, at: Point = (0, 0, 0), heading: float = 0
) -> Any:
    return place(name, mesh(name, shapes, surface), home, at, heading)


def adopt(parent: Any, child: Any, bone: str = "") -> None:
    """Parents the child, and leaves it where it is."""
    update()
    child.parent, child.parent_type, child.parent_bone = parent, "BONE" if bone else "OBJECT", bone
    before = child.matrix_world.copy()
    update()
    child.matrix_parent_inverse = before @ child.matrix_world.inverted()


def update() -> None:
    layer: Any = bpy.context.view_layer
    layer.update()


def material(name: str, color: Point, roughness: float = 0.6, metallic: float = 0) -> Any:
    made: Any = bpy.data.materials.new(name)
    if not made.node_tree:
        made.use_nodes = True
    inputs = principled(made).inputs
    inputs["Base Color"].default_value = made.diffuse_color = (*color, 1)
    inputs["Roughness"].default_value, inputs["Metallic"].default_value = roughness, metallic
    return made


def principled(surface: Any) -> Any:
    return next(node for node in surface.node_tree.nodes if node.type == "BSDF_PRINCIPLED")


def node(tree: Any, kind: str, inputs: dict[str | int, Any] | None = None, **settings: Any) -> Any:
    """Adds a node. Each input is given a value, or the socket to link to it."""
    made = tree.nodes.new(kind)
    made.location = (220 * (len(tree.nodes) % 6) - 1400, -260 * (len(tree.nodes) // 6))
    for name, value in settings.items():
        setattr(made, name, value)
    for key, value in (inputs or {}).items():
        if isinstance(value, bpy.types.NodeSocket):
            tree.links.new(value, made.inputs[key])
        else:
            made.inputs[key].default_value = value
    return made


def show_image(surface: Any, path: str, stripes: Sequence[Point]) -> Any:
    """Writes a picture of upright stripes at a path relative to the file, and makes it the material's colour."""
    write_stripes(path, stripes)
    image: Any = bpy.data.images.load(bpy.path.abspath(path))
    image.filepath = path
    texture = node(surface.node_tree, "ShaderNodeTexImage", image=image)
    surface.node_tree.links.new(texture.outputs["Color"], principled(surface).inputs["Base Color"])
    return image


def write_stripes(path: str, stripes: Sequence[Point]) -> None:
    (file := Path(bpy.path.abspath(path))).parent.mkdir(parents=True, exist_ok=True)
    image: Any = bpy.data.images.new("Stripes", 64, 64)
    image.pixels = [part for x in range(64) for part in (*stripes[x // 4 % len(stripes)], 1)] * 64
    image.save(filepath=str(file))
    bpy.data.images.remove(image)


def aimed(item: Any, target: Point) -> Any:
    item.rotation_euler = (Vector(target) - item.location).to_track_quat("-Z", "Y").to_euler()
    return item


def light(name: str, kind: Any, energy: float, home: Any, at: Point, target: Point = (0, 0, 0)) -> Any:
    data: Any = bpy.data.lights.new(name, kind)
    data.energy = energy
    return aimed(place(name, data, home, at), target)


def camera(name: str, lens: float, home: Any, at: Point, target: Point) -> Any:
    scene().camera = aimed(place(name, bpy.data.cameras.new(name), home, at), target)
    scene().camera.data.lens = lens
    return scene().camera


def animate(owner: Any, path: str, values: dict[int, Any], action: str) -> None:
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    owner.id_data.animation_data.action.name = action
    scene().frame_set(1)


def select(*names: str) -> None:
    layer: Any = bpy.context.view_layer
    update()
    for item in layer.objects:
        item.select_set(item.name in names)
    layer.objects.active = layer.objects[names[0]]


def edit_faces(name: str, indices: Iterable[int]) -> None:
    """Enters Edit Mode with these faces selected."""
    select(name)
    data, chosen = scene().objects[name].data, set(indices)
    corners = {corner for index in chosen for corner in data.polygons[index].vertices}
    for vertex in data.vertices:
        vertex.select = vertex.index in corners
    for edge in data.edges:
        edge.select = corners.issuperset(edge.vertices)
    for face in data.polygons:
        face.select = face.index in chosen
    scene().tool_settings.mesh_select_mode = (False, False, True)
    bpy.ops.object.mode_set(mode="EDIT")
