"""Renaming and parenting objects, and moving them to collections."""

from typing import Annotated, Any

import bpy

from ....core.errors import AxiomError
from ....core.report import MAX_LISTED_CHANGES, Json
from ...execution.preserving import OnChange, Preserved
from ...execution.registry import free, note, tool
from ...inspection.animation import moves_by_itself
from ...inspection.description import some_names
from ..common.arguments import find_in, find_object, objects_to_change, to_change, with_descendants
from ..common.editing import bounds, is_shared, new_group
from ..common.moving import ancestors
from ..common.rebasing import staying_in_place


@tool("changes", cost=free)
def rename_objects(
    object_names: list[str] | None = None,
    new_names: Annotated[list[str] | None, "one for each, or one for all, which gets numbered"] = None,
    find: Annotated[str, "text to replace in each name"] = "",
    replace: str = "",
    prefix: str = "",
    suffix: str = "",
) -> Json:
    """Give one or many objects new names: outright, numbered, by find and replace, or with a prefix or suffix. Their
    own meshes are renamed too. With no names, it takes the selection."""
    items = objects_to_change(object_names)
    if not (new_names or find or prefix or suffix):
        raise AxiomError("rename_objects needs new_names, find, prefix or suffix.")
    old = [item.name for item in items]
    wanted = new_names or old
    if len(wanted) == 1 and len(items) > 1:
        wanted = [f"{wanted[0]}.{number:03}" for number in range(1, len(items) + 1)]
    if len(wanted) != len(items):
        raise AxiomError(f"There are {len(items)} objects and {len(wanted)} new names. Give one, or one for each.")
    wanted = [prefix + (name.replace(find, replace) if find else name) + suffix for name in wanted]
    # Blender 4.2 would rename the object that has the name already.
    taken = {item.name for item in bpy.data.objects if not item.library}.difference(old)
    for name in wanted:
        if not name.strip() or name in taken:
            raise AxiomError(f"The name {name[:100]!r} is empty, or another object would have it too.")
        taken.add(name)
    for item in items:  # Temporary names let two objects swap names.
        item.name = f"\x01{item.session_uid}"
    for item, name in zip(items, wanted, strict=True):
        item.name = name
        if item.name != name:
            note("A name was longer than Blender allows, and was cut.")
        if item.type == "MESH" and not is_shared(item.data) and item.name not in bpy.data.meshes:
            item.data.name = item.name
    renamed = {before: item.name for before, item in zip(old[:MAX_LISTED_CHANGES], items, strict=False)}
    return {"renamed": renamed, "count": len(items)}


def _nothing_jumps(object_names: list[str] | None, parent_object_name: str | None, create: bool, **_: Any) -> Preserved:
    """Following a parent that moves is the purpose. Ceasing to follow one is too, but is worth a warning."""
    parent = None if create or parent_object_name is None else find_object(parent_object_name)
    items = [item for item in objects_to_change(object_names) if item != parent]

    def moves(item: Any) -> bool:
        return item is not None and any(map(moves_by_itself, (item, *ancestors(item))))

    was_moved = any(moves(item.parent) for item in items)
    at_other_frames: OnChange = "ignore" if moves(parent) else "warn" if was_moved else "refuse"
    remedy = "A constraint, a driver or an uneven scale ties it to its present parent. Remove or apply that first."
    return Preserved(items, at_other_frames=at_other_frames, remedy=remedy)


@tool("changes", preserves=_nothing_jumps)
def set_parent(
    object_names: list[str] | None = None,
    parent_object_name: Annotated[str | None, "with none, they lose their parent"] = None,
    create: Annotated[bool, "make the parent: a new empty under their middle"] = False,
    bone_name: Annotated[str | None, "a bone of the parent to follow"] = None,
) -> Json:
    """Attach objects to a parent so that they move, turn and scale with it, group them under a new empty, or detach
    them. Nothing jumps, and keyframes stay valid. With no names, it takes the selection."""
    if parent_object_name is None and (create or bone_name is not None):
        raise AxiomError("create and bone_name need parent_object_name.")
    items = objects_to_change(object_names)
    if parent_object_name is None:
        parent = None
    elif create and parent_object_name:
        parent = new_group(parent_object_name, *bounds(with_descendants(items)), beside=items[0])
    else:
        types = () if bone_name is None else ("ARMATURE",)
        parent = find_object(parent_object_name, *types)
        items = [item for item in items if item != parent] or items
    if parent and (loop := set(items) & {parent, *ancestors(parent)}):
        raise AxiomError(f"{loop.pop().name!r} cannot be a child of {parent.name!r}: that would make a loop.")
    if parent and bone_name is not None:
        find_in(parent.data.bones, bone_name, f"bone in {parent.name!r}")
    with staying_in_place(items):
        for item in items:
            item.parent = parent
            item.parent_type, item.parent_bone = ("BONE", bone_name) if bone_name else ("OBJECT", "")
    return {"parent": parent.name if parent else None, "objects": some_names(items), "count": len(items)}


@tool("changes", cost=free)
def move_to_collection(
    collection_name: Annotated[str, "made if there is none"],
    object_names: list[str] | None = None,
    parent_collection_name: Annotated[str | None, "where a new collection goes"] = None,
) -> Json:
    """Tidy the outliner: file objects, with their children, in a collection (a folder or layer), and take them out of
    the scene's others. With no names, it takes the selection."""
    scene: Any = bpy.context.scene
    items = dict.fromkeys(with_descendants(objects_to_change(object_names)))
    if not collection_name.strip():
        raise AxiomError("collection_name is empty.")
    in_scene = [scene.collection, *scene.collection.children_recursive]
    is_root = collection_name == scene.collection.name
    collection = scene.collection if is_root else bpy.data.collections.get(collection_name)
    collection = to_change(collection or bpy.data.collections.new(collection_name))
    if collection not in in_scene:
        outer = scene.collection
        if parent_collection_name:
            outer = find_in(bpy.data.collections, parent_collection_name, "collection")
        if outer not in in_scene:
            raise AxiomError(f"The collection {outer.name!r} is not in this scene.")
        to_change(outer).children.link(collection)
    present = set(collection.objects)
    for item in items:
        if item not in present:
            collection.objects.link(item)
    for other in (other for other in in_scene if other != collection):
        for item in [item for item in other.objects if item in items]:
            to_change(other).objects.unlink(item)
    if collection in in_scene and not (_is_shown(collection) and not collection.hide_render):
        note(f"{collection.name} is hidden or excluded, so they are too.")
    return {"collection": collection.name, "objects": some_names(list(items)), "count": len(items)}


def _is_shown(collection: Any) -> bool:
    layer: Any = bpy.context.view_layer
    entries = [layer.layer_collection]
    for entry in entries:
        entries += entry.children
    return any(entry.is_visible for entry in entries if entry.collection == collection)
