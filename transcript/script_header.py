"""The top of an exported script: its imports, the search for Axiom, and the helper functions that its steps call.

The helpers for objects do what the tools do. tests/transcript compares the two.
"""

import re

_DOCSTRING = '"""Exported from Axiom. Run it in Blender, from the scene that the conversation started with."""'

_FIND_AXIOM = """\
# The steps call Axiom's tools. Axiom is either an enabled extension or a package from pip.
extensions = [name for name in bpy.context.preferences.addons.keys() if name.endswith(".axiom")]
try:
    tools = importlib.import_module(extensions[0] if extensions else "axiom").script_tools()
except (ImportError, AttributeError) as error:
    raise RuntimeError(
        "This script needs Axiom, and has changed nothing. Install or update Axiom, "
        "enable it in Edit > Preferences > Add-ons, and run the script again."
    ) from error"""

# A helper may call only those above it. `begin_step` stays last, since START has to hold all the others.
_HELPERS = {
    "metres": '''\
def metres(*lengths):
    """Converts metres to the scene's own units."""
    units = bpy.context.scene.unit_settings
    return Vector(lengths) / (1 if units.system == "NONE" else units.scale_length)''',
    "add_object": '''\
def add_object(name, data=None, location=(0, 0, 0), rotation=(0, 0, 0)):
    """Adds an object to the active collection, unless that is hidden or linked. Angles are in degrees."""
    item = bpy.data.objects.new(name, data)
    item.location, item.rotation_euler = metres(*location), [math.radians(angle) for angle in rotation]
    active, layer = bpy.context.collection, bpy.context.view_layer.active_layer_collection
    is_usable = layer.is_visible and not (active.hide_render or active.library or active.override_library)
    (active if is_usable else bpy.context.scene.collection).objects.link(item)
    return item''',
    "add_mesh": '''\
def add_mesh(name, build, location=(0, 0, 0), rotation=(0, 0, 0), fit=(0, 0, 0), smooth=False, **options):
    """Adds the shape that `build` makes, stretched to each length in `fit` that is not 0."""
    mesh, shape = bpy.data.meshes.new(name), bmesh.new()
    shape.loops.layers.uv.new("UVMap")
    build(shape, calc_uvs=True, **options)
    extents = [max(axis) - min(axis) for axis in zip(*(vertex.co for vertex in shape.verts))]
    factors = [wanted / extent if wanted and extent else 1 for wanted, extent in zip(fit, extents)]
    bmesh.ops.scale(shape, vec=metres(*factors), verts=shape.verts)
    shape.to_mesh(mesh)
    if smooth:
        mesh.set_sharp_from_angle(angle=math.radians(50))
    return add_object(name, mesh, location, rotation)''',
    "revolve": '''\
def revolve(shape, profile, segments):
    """Turns a list of (radius, height) around the Z axis."""
    turns = [math.tau * step / segments for step in range(segments)]
    rings = {
        (r, z): [shape.verts.new((r * math.cos(a), r * math.sin(a), z)) for a in (turns if r else [0])]
        for r, z in dict.fromkeys(profile)
    }
    grid, rows = [rings[point] for point in profile], len(profile) - 1
    for v in range(rows):
        for u in range(segments):
            corners = {grid[b][a % len(grid[b])]: (a, b) for a, b in ((u, v), (u + 1, v), (u + 1, v + 1), (u, v + 1))}
            for loop, (a, b) in zip(shape.faces.new(corners).loops, corners.values()):
                loop[shape.loops.layers.uv.active].uv = (a / segments, b / rows)''',
    "sphere": """\
def sphere(shape, radius, segments, calc_uvs):
    rings = max(3, segments // 2)
    angles = [math.pi * ring / rings for ring in range(1, rings)]
    side = [(radius * math.sin(a), -radius * math.cos(a)) for a in angles]
    revolve(shape, [(0, -radius), *side, (0, radius)], segments)""",
    "torus": """\
def torus(shape, radius, tube, segments, calc_uvs):
    sides = max(4, segments // 8 * 4)
    angles = [math.tau * (side % sides) / sides for side in range(sides + 1)]
    revolve(shape, [(radius - tube + tube * math.cos(a), tube * math.sin(a)) for a in angles], segments)""",
    "paint": '''\
def paint(item, color):
    """Sets the colour, which is linear RGBA, for the viewport and for renders."""
    if not item.data.materials:
        item.data.materials.append(bpy.data.materials.new(item.name))
    material = item.data.materials[0]
    if bpy.app.version < (5, 0):
        material.use_nodes = True
    shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
    item.color = material.diffuse_color = color
    shader.inputs["Base Color"].default_value = (*color[:3], 1)
    if color[3] < 1:
        shader.inputs["Alpha"].default_value = color[3]''',
    "in_3d_view": '''\
def in_3d_view():
    """For a step that needs a 3D Viewport as its context."""
    window = bpy.context.window or bpy.data.window_managers[0].windows[0]
    area = max(window.screen.areas, key=lambda area: (area.type == "VIEW_3D", area.width * area.height))
    region = next(region for region in area.regions if region.type == "WINDOW")
    if bpy.app.background:  # With no window, Blender 4 sets up the view only when one of its regions is toggled.
        area.spaces.active.show_region_header ^= True
        area.spaces.active.show_region_header ^= True
    return bpy.context.temp_override(window=window, area=area, region=region)''',
    "begin_step": '''\
def begin_step(keep_mode=False):
    """Each step starts without the variables of the last one, in Object Mode, and with the scene up to date."""
    for name in globals().keys() - {"START", *START}:
        del globals()[name]
    globals().update(START)
    if bpy.context.mode != "OBJECT" and not keep_mode:
        bpy.ops.object.mode_set(mode="OBJECT")
    bpy.context.view_layer.update()


START = {**globals(), "__name__": "__main__"}''',
}
_IMPORTS = {
    "importlib.": "import importlib",
    "math.": "import math",
    "bmesh.": "import bmesh",
    "Vector(": "from mathutils import Vector",
}


def header_for(code: str, *, needs_axiom: bool) -> str:
    """Returns the header, with only the helpers that `code` calls and the imports that those need."""
    helpers: list[str] = []
    for name, helper in reversed(_HELPERS.items()):
        if re.search(rf"\b{name}\(|\bbuild={name}\b", "\n".join([code, *helpers])):
            helpers.insert(0, helper)
    parts = [_FIND_AXIOM, *helpers] if needs_axiom else helpers
    imports = [statement for sign, statement in _IMPORTS.items() if any(sign in part for part in parts)]
    return "\n\n\n".join(["\n".join([_DOCSTRING, "", "import bpy", *imports]), *parts])
