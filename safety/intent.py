"""Works out from a script's source what it will do, which decides how the scene is prepared for it."""

import ast
import re

from .names import Names

_READING_BUILTINS = """abs all any bool dict dir enumerate float format getattr hasattr int isinstance len list max min
    print range repr reversed round set sorted str sum tuple type zip"""
_READING_METHODS = """capitalize copy count dot cross endswith evaluated_depsgraph_get evaluated_get find format get
    hide_get index inverted items join keys lower normalized replace select_get split startswith strip title to_euler
    to_quaternion to_scale to_translation to_tuple upper values visible_get"""
_READING_NAME = re.compile(
    r"math\.\w+|statistics\.\w+|json\.dumps|pprint\.pprint|collections\.Counter|mathutils\.Vector"
)
_CONTAINER_METHODS = ("append", "add", "extend", "setdefault", "sort", "update")
_LITERALS = (ast.Constant, ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.JoinedStr)

_NEEDS_CURRENT_MODE = re.compile(
    r"bmesh\.from_edit_mesh|bpy\.context\.(edit_object|active_pose_bone|selected_(pose_|editable_)?bones)"
    r"|bpy\.ops\.(mesh|curve|armature|uv|pose|sculpt)\.(?!primitive_|rigify)\w+"
)
_MESH_DATA = """attributes color_attributes edges key_blocks loop_triangles loops polygons uv_layers vertex_colors
    vertices"""


def only_reads(tree: ast.Module) -> bool:
    """True only when the script plainly cannot change the scene, so that it needs no undo checkpoint.

    A checkpoint discards the user's Redo, which a mere question should not cost them.
    """
    names = Names(tree)
    return all(_is_harmless(node, names) for node in names.nodes)


def can_reach_blender(tree: ast.Module) -> bool:
    nodes = list(ast.walk(tree))
    imports = any(isinstance(node, ast.Import | ast.ImportFrom) for node in nodes)
    return imports or any(isinstance(node, ast.Name) and node.id in ("bpy", "tools") for node in nodes)


def reads_mesh_data(tree: ast.Module) -> bool:
    """Whether it uses the parts of a mesh that are empty or out of date while the mesh is in Edit Mode."""
    return any(isinstance(node, ast.Attribute) and node.attr in _MESH_DATA.split() for node in ast.walk(tree))


def _is_harmless(node: ast.AST, names: Names) -> bool:
    match node:
        case ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.ClassDef() | ast.With() | ast.alias(name="*"):
            return False
        case ast.AugAssign(target=target):  # `position += offset` moves whatever owns `position`.
            return _is_own_container(target, names)
        case ast.Subscript(ctx=ast.Store() | ast.Del(), value=target):
            return _is_own_container(target, names)
        case ast.FunctionDef(decorator_list=decorators):
            return not decorators
        case ast.Call(func=function, keywords=keywords):
            callbacks = [keyword.value for keyword in keywords if keyword.arg in ("key", "default", None)]
            return all(_is_reading_callable(item, names) for item in (function, *callbacks))
    return True


def _is_own_container(node: ast.AST, names: Names) -> bool:
    if not isinstance(node, ast.Name) or node.id not in names.bindings:
        return False
    return all(isinstance(binding, (*_LITERALS, ast.AugAssign)) for binding in names.bindings[node.id])


def _is_reading_callable(node: ast.AST, names: Names) -> bool:
    if dotted := names.dotted(node):
        if _READING_NAME.fullmatch(dotted):
            return True
        if not dotted.startswith(("bpy.data.", "bpy.context.")):
            return False
    match node:
        case ast.Lambda() | ast.Constant():
            return True
        case ast.Name(id=name) if name in names.bindings:
            return all(isinstance(binding, ast.FunctionDef) for binding in names.bindings[name])
        case ast.Name(id=name):
            return name in _READING_BUILTINS.split()
        case ast.Attribute(attr=method, value=owner):
            on_own_container = method in _CONTAINER_METHODS and _is_own_container(owner, names)
            # `copy` duplicates a datablock but only reads a vector, so it counts on known vectors alone.
            if method == "copy":
                return isinstance(owner, ast.Attribute) and owner.attr in ("location", "co", "scale", "matrix_world")
            return on_own_container or method in _READING_METHODS.split()
    return False


def continues_in_current_mode(tree: ast.Module) -> bool:
    """True when the script works on what is selected in Edit, Pose or Sculpt Mode, and sets no mode itself."""
    names = Names(tree)
    used = {names.dotted(node) or "" for node in names.nodes if isinstance(node, ast.Attribute | ast.Name)}
    sets_own_mode = any(".primitive_" in name or name.endswith(("mode_set", "mode_toggle")) for name in used)
    return not sets_own_mode and any(_NEEDS_CURRENT_MODE.fullmatch(name) for name in used)
