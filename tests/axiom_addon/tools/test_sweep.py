"""Every changing tool, on awkward objects: plain bpy must find that nothing changed but what was asked for."""

import random

import bpy
import numpy as np
import pytest
from axiom.axiom_addon.execution.registry import TOOLS
from support import awkward
from support.awkward import NAME, block
from support.drawn import distance_between, drawn_points
from support.factory_scene import load_factory_scene
from support.fingerprint import fingerprint
from support.steps import call, succeed

FRAMES = (1, 10, 20)
ONE, MANY, RIG = {"object_name": NAME}, {"object_names": [NAME]}, {"object_name": "Rig"}
# These replace the whole file, or only run other tools again or take them back.
NOT_SWEPT = {"new_file", "open_file", "rollback_checkpoint", "execute_code", "run_batch", "run_text", "edit_text"}
NOT_SWEPT |= {"edit_build", "undo_step", "run_generation_project", "execute_review_refinements"}


def picture(folder):
    image = bpy.data.images.new("Picture", 4, 4)
    image.save(filepath=(path := str(folder / "wood_color.png")))
    bpy.data.images.remove(image)
    return path


def on_the_cube(path):
    return succeed("assign_image_texture", object_name="Cube", path=path, named_paths=[path])["image"]


def model(folder):
    (folder / "model.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3\n")
    return str(folder / "model.obj")


def registered():
    return {"component_id": "part", "dimensions_m": succeed("get_object", object_name="Child")["dimensions"], **ONE}


def instantiated():
    succeed("register_component", component_id="part", object_name="Cube", dimensions_m=[2, 2, 2])
    return {"component_id": "part", "instance_id": "one", "target_object_name": NAME}


def with_an_array():
    if (item := bpy.data.objects[NAME]).data and not item.library:
        item.modifiers.new("Row", "ARRAY")
        item.modifiers.move(len(item.modifiers) - 1, 0)
    return ONE


def with_nodes():
    call("add_geometry_nodes_modifier", **ONE)
    return ONE


def with_a_left_bone():
    succeed("add_bone", name="Arm.L", head=[5, 1, 2], tail=[6, 1, 2], parent="Root", **RIG)
    return RIG


def new_parent(rng):
    return rng.choice([MANY, {"object_names": ["Child"]}, MANY | {"parent_object_name": "Other"}])


def vector(rng):
    return [round(rng.uniform(0.3, 1), 2) for _ in range(3)]


# For each tool: its arguments, and what it may change or take away. A bare word is of the subject.
# "shape" is where an object is drawn, and "offset" lets it shift, as far at every frame.
CALLS = {
    "add_bone": (lambda rng, _: RIG | {"name": "Tail", "tail": vector(rng), "parent": "Root"}, ""),
    "add_collider": (lambda rng, _: MANY | {"engine": "UNREAL", "max_parts": rng.choice([1, 3])}, ""),
    "add_constraint": (lambda *_: ONE | {"type": "LIMIT_LOCATION"}, ""),
    "add_fog": (lambda *_: {}, ""),
    "add_geometry_nodes_modifier": (lambda *_: ONE, ""),
    "add_gobo": (lambda *_: {"target_object_name": NAME}, ""),
    "add_levels_of_detail": (lambda *_: MANY | {"ratios": [0.6]}, ""),
    "add_micro_surface_detail": (lambda *_: ONE, "materials"),
    "add_modifier": (lambda rng, _: ONE | {"type": rng.choice(["BEVEL", "SOLIDIFY", "SUBSURF", "ARRAY"])}, "shape"),
    "add_rigid_body": (lambda *_: MANY | {"type": "PASSIVE"}, ""),
    "add_shape_key": (lambda rng, _: ONE | {"name": "Lean", "move": vector(rng), "value": 0}, ""),
    "add_surface_imperfections": (lambda *_: ONE | {"dust": 0.5}, "materials"),
    "add_vertex_color": (lambda *_: ONE | {"color": "red"}, "materials"),
    "add_wall_thickness": (lambda *_: ONE | {"thickness_mm": 20}, "shape modifiers uv_maps"),
    "align_objects": (lambda rng, _: MANY | {"axis": rng.choice("XYZ"), "position": 9}, "offset Child.offset"),
    "animate": (lambda *_: ONE | {"property": "color", "keys": [{"frame": 3, "value": "red"}]}, "materials"),
    "animate_from_scratch": (lambda *_: ONE | {"motion": "SPIN"}, "shape Child.shape parent"),
    "apply_modifier": (lambda *_: with_an_array(), "modifiers uv_maps"),
    "apply_multiscale_detail": (lambda *_: ONE | {"feature_size_mm": 5, "depth_mm": 1, "method": "BUMP"}, "materials"),
    "apply_transforms": (lambda rng, _: MANY | {"location": rng.random() < 0.3, "rotation": rng.random() < 0.5}, ""),
    "assign_image_texture": (lambda _, folder: ONE | {"path": picture(folder)}, "materials"),
    "assign_material": (lambda *_: MANY | {"material_name": "Material"}, "materials"),
    "assign_vertex_weights": (lambda *_: ONE | {"group_name": "Soft", "vertex_indices": [0, 1]}, ""),
    "auto_rig_weight": (lambda *_: MANY | {"armature_object_name": "Rig"}, "shape Child.shape parent"),
    "bevel_edges": (lambda *_: ONE | {"width": 0.05}, "shape"),
    "boolean": (lambda *_: ONE | {"cutter_object_name": "Other"}, "shape modifiers Other.shape Other.visibility"),
    "clean_mesh": (lambda *_: MANY, ""),
    "colorize_from_scratch": (lambda *_: MANY | {"style": "WOOD"}, "materials Child.materials"),
    "configure_depth_of_field": (lambda *_: {"focus_object_name": NAME}, ""),
    "configure_displacement": (lambda *_: ONE | {"noise_size_m": 0.1, "subdivision_levels": 1}, "shape materials"),
    "configure_render_passes": (lambda *_: {"motion_blur": True}, ""),
    "create_action": (lambda *_: ONE | {"name": "Idle", "previous": "PUSH_DOWN"}, ""),
    "create_armature": (lambda *_: {"name": "New rig"}, ""),
    "create_camera": (lambda *_: {"target_object_name": NAME}, ""),
    "create_curve": (lambda rng, _: {"points": [vector(rng), vector(rng)], "name": NAME}, ""),
    "create_generation_project": (lambda _, folder: {"project_dir": str(folder / "project")}, ""),
    "create_light": (lambda *_: {"target_object_name": NAME}, ""),
    "create_material": (lambda *_: MANY | {"name": "New", "color": "red"}, "materials"),
    "create_object": (lambda *_: {"type": "CONE", "name": NAME}, ""),
    "create_pbr_material_from_textures": (lambda _, folder: ONE | {"base_color": picture(folder)}, "materials"),
    "create_screw_profile": (lambda *_: {"profile": [[0, 0], [1, 0], [0, 1]], "name": NAME}, ""),
    "create_text": (lambda *_: {"text": "A", "name": NAME}, ""),
    "delete_objects": (lambda *_: MANY, "gone Child.parent"),
    "duplicate_object": (lambda rng, _: ONE | {"count": 2, "linked": rng.random() < 0.5}, ""),
    "edit_node_tree": (
        lambda *_: with_nodes() | {"tree_type": "GEOMETRY", "edits": [{"op": "ADD", "type": "ShaderNodeMath"}]},
        "",
    ),
    "extrude_faces": (lambda *_: ONE | {"distance": 0.2, "face_indices": [1]}, "shape"),
    "frame_subject": (lambda rng, _: MANY | {"whole_animation": rng.random() < 0.5}, ""),
    "import_asset_package": (lambda _, folder: {"path": model(folder), "source_unit_meters": 1}, ""),
    "import_file": (lambda _, folder: {"path": model(folder)}, ""),
    "inset_faces": (lambda *_: ONE | {"thickness": 0.05, "face_indices": [1]}, "shape"),
    "instantiate_component": (lambda *_: instantiated(), ""),
    "join_objects": (lambda rng, _: {"object_names": rng.sample([NAME, "Child"], 2), "name": NAME}, "merged"),
    "limit_bone_weights": (lambda *_: {"object_names": [NAME if bpy.data.objects[NAME].vertex_groups else "Coat"]}, ""),
    "load_hdri": (lambda _, folder: {"path": picture(folder)}, ""),
    "loop_cut": (lambda *_: ONE | {"edge_index": 0}, "shape"),
    "mirror_bones": (lambda *_: with_a_left_bone(), ""),
    "model_from_scratch": (lambda rng, _: {"name": "Stool", "parts": [{"name": "Seat", "size": vector(rng)}]}, ""),
    "move_to_collection": (lambda *_: MANY | {"collection_name": "Props"}, "collections Child.collections"),
    "pack_uv_islands": (lambda *_: MANY, "uvs"),
    "place_object": (
        lambda rng, _: ONE | {"target_object_name": "Cube", "relation": rng.choice(["ON", "LEFT"])},
        "offset Child.offset",
    ),
    "register_component": (lambda *_: registered() | {"tolerance": 1}, ""),
    "relink_file": (lambda _, folder: {"name": on_the_cube(picture(folder)), "pack": True}, ""),
    "remove_modifier": (lambda *_: with_an_array() | {"modifier_name": "Row"}, "shape modifiers"),
    "rename_objects": (lambda *_: {"object_names": ["Rig"], "suffix": " 2"}, ""),
    "reset_pose": (lambda *_: RIG, ""),
    "rig_from_scratch": (lambda *_: MANY | {"type": "CHAIN", "add_loops": False}, "parent"),
    "scatter_instances": (
        lambda *_: {"surface_object_name": NAME, "object_names": ["Other"], "count": 5},
        "Other.shape Other.visibility",
    ),
    "select_objects": (lambda *_: MANY, ""),
    "set_color": (lambda *_: ONE | {"color": "red"}, "materials"),
    "set_dimensions_mm": (lambda *_: ONE | {"height_mm": 500}, "shape Child.shape"),
    "set_frame_range": (lambda *_: {"frame_end": 100}, ""),
    "set_generation_budget": (lambda *_: {"max_objects": 100}, ""),
    "set_gravity": (lambda rng, _: {"gravity": vector(rng)}, ""),
    "set_keyframe_interpolation": (lambda *_: RIG | {"interpolation": "BEZIER"}, ""),
    "set_material": (lambda *_: ONE | {"roughness": 0.9}, "materials"),
    "set_origin": (lambda rng, _: MANY | {"to": rng.choice(["BOTTOM", "CENTER_OF_MASS", "WORLD_ORIGIN"])}, ""),
    "set_parent": (lambda rng, _: new_parent(rng), "parent Child.parent"),
    "set_property": (lambda *_: ONE | {"property": "show_wire", "value": True}, ""),
    "set_render_settings": (lambda *_: {"samples": 8}, ""),
    "set_texel_density": (lambda *_: MANY | {"pixels_per_metre": 100}, "uvs"),
    "setup_cinematic_camera": (lambda *_: MANY, ""),
    "setup_cinematic_compositor": (lambda *_: {}, ""),
    "setup_ik_chain": (lambda *_: {"object_name": "Spare rig", "bone_name": "Tip", "chain_length": 2}, ""),
    "setup_sky": (lambda *_: {}, ""),
    "setup_three_point_lighting": (lambda *_: MANY, "Light.visibility"),
    "shade_smooth": (lambda *_: MANY, ""),
    "shrink_image": (lambda _, folder: {"image_name": on_the_cube(picture(folder)), "max_size": 2}, ""),
    "subdivide_mesh": (lambda *_: ONE, "shape"),
    "transform_object": (lambda rng, _: ONE | {"location": vector(rng), "relative": True}, "offset Child.offset"),
    "unwrap_object": (lambda rng, _: ONE | {"method": rng.choice(["SMART", "CUBE"])}, "uvs"),
}


def set_up(kind, folder):
    """The subject, with a child, an object that overlaps it, and others that share its rig and its material."""
    load_factory_scene()
    subject = awkward.from_a_library(folder) if kind == "linked" else awkward.AWKWARD[kind]()
    rig = bpy.data.objects.get("Rig") or awkward.turned(awkward.armature())
    awkward.skinned(rig, "Coat").location.y = 6
    awkward.on_a_bone(rig, "Sword").location.y = 9
    awkward.armature("Spare rig").location.y = -9
    awkward.under(subject, block("Child", (0, -4, 0))).rotation_euler.x = 0.4
    bpy.context.scene.frame_set(5)
    block("Other", drawn_points()[NAME][0]).scale = (0.3,) * 3
    if subject.active_material:
        block("Neighbour", (-9, 0, 0)).data.materials[0] = subject.active_material
    bpy.ops.ed.undo_push()


def facts(item):
    """What an object has. A tool may add to these, and take from them only what it was asked to."""
    data, animation = item.data, item.animation_data
    keys, uv_maps = getattr(data, "shape_keys", None), getattr(data, "uv_layers", ())
    players = [entry for entry in (animation, keys and keys.animation_data) if entry]
    players += [strip for entry in players for track in entry.nla_tracks for strip in track.strips]
    trees = [(slot.material, slot.material.node_tree) for slot in item.material_slots if slot.material]
    return {
        "shape_keys": set(keys.key_blocks.keys()) if keys else set(),
        "modifiers": {entry.type for entry in item.modifiers} - {"ARMATURE"},
        "rig": {entry.object.session_uid for entry in item.modifiers if entry.type == "ARMATURE"},
        "groups": set(item.vertex_groups.keys()),
        "clips": {player.action.name.partition(".")[0] for player in players if player.action},
        "parent": {(item.parent and item.parent.session_uid, item.parent_bone)},
        "materials": {(m.name, m.diffuse_color[:], m.roughness, tree and len(tree.nodes)) for m, tree in trees},
        "uv_maps": {layer.name for layer in uv_maps},
        "uvs": {uv.vector.to_tuple(4) for layer in uv_maps for uv in layer.uv},
        "visibility": {(item.hide_viewport, item.hide_render, item.visible_get())},
        "collections": {collection.name for collection in item.users_collection},
    }


def state():
    """By session_uid: each object's name, its facts, and its drawn points at each frame."""
    clouds = [drawn_points(frame) for frame in FRAMES]
    bpy.context.scene.frame_set(5)
    nothing = np.empty((0, 3))
    return {
        item.session_uid: (item.name, facts(item), [cloud.get(item.name, nothing) for cloud in clouds])
        for item in bpy.context.scene.objects
    }


def is_same(first, second):
    return len(first) == len(second) and (not len(first) or distance_between(first, second) < 1e-3)


def unasked_changes(before, after, allowed):
    found = set()
    for uid, (name, had, clouds) in before.items():
        if uid not in after:
            found.add(f"{name}.gone")
            continue
        _, has, now = after[uid]
        found |= {f"{name}.{fact}" for fact in had if had[fact] - has[fact]}
        if f"{name}.offset" in allowed and len(clouds[0]):
            shifts = [new.mean(axis=0) - old.mean(axis=0) for old, new in zip(clouds, now, strict=True)]
            if np.ptp(np.linalg.norm(shifts, axis=1)) < 1e-3:  # On a bone, the shift turns with it.
                now = [cloud - shift for cloud, shift in zip(now, shifts, strict=True)]
        if not all(map(is_same, clouds, now)):
            found.add(f"{name}.shape")
    if f"{NAME}.shape" in allowed or f"{NAME}.modifiers" in allowed:
        found.discard(f"{NAME}.uvs")
    return found - allowed


def as_one(found):
    """Puts the subject and its child together, as joining them should."""
    parts = {uid: entry for uid, entry in found.items() if entry[0] in (NAME, "Child")}
    lasting = ("shape_keys", "rig", "groups", "clips", "materials", "uv_maps")
    kept = {fact: set().union(*(had[fact] for _, had, _ in parts.values())) for fact in lasting}
    clouds = [np.concatenate(at_frame) for at_frame in zip(*(entry[2] for entry in parts.values()), strict=True)]
    return {uid: entry for uid, entry in found.items() if uid not in parts} | {0: (NAME, kept, clouds)}


def test_every_changing_tool_is_swept():
    assert {name for name, tool in TOOLS.items() if tool.changes_scene} - NOT_SWEPT == set(CALLS)


ALWAYS = ("apply_transforms", "join_objects", "set_origin", "set_parent")


@pytest.mark.parametrize(
    "tool", [name if name in ALWAYS else pytest.param(name, marks=pytest.mark.full(keep_one_in=24)) for name in CALLS]
)
def test_a_tool_changes_only_what_it_is_asked_to(tool, tmp_path_factory, record_property):
    arguments, words = CALLS[tool]
    allowed = {word if "." in word else f"{NAME}.{word}" for word in words.split()}
    kinds = ["skinned and shape-keyed"] if TOOLS[tool].has_phases else [*awkward.AWKWARD, "linked"]
    faults, refusals = {}, {}
    for kind in kinds:
        set_up(kind, folder := tmp_path_factory.mktemp("sweep"))
        given = arguments(random.Random(f"{tool} {kind}"), folder)
        before, whole = state(), fingerprint()
        report = call(tool, named_paths=[folder], **given)
        if report["status"] != "ok":
            refusals[kind] = report["hints"]
            if report["traceback"] or not report["hints"] or fingerprint() != whole:
                faults[kind] = report
            continue
        after = state()
        if words == "merged":
            before, after = as_one(before), as_one(after)
        warned = {f"{found['subject']}.shape" for found in report["findings"] if found["code"] == "not_preserved"}
        if changes := unasked_changes(before, after, allowed) - (warned and {f"{NAME}.shape", "Child.shape"}):
            faults[kind] = sorted(changes), report["result"].get("note")
    record_property("succeeded", f"{len(kinds) - len(refusals)} of {len(kinds)}")
    assert faults == {}
    assert len(refusals) < len(kinds) / 2, refusals
