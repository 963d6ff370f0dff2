"""Shorthands for tests of the tools that read."""

import json

import bpy

from .steps import succeed

MODEL_LIMIT = 24_000


def all_pages(tool, /, **arguments):
    """A part with its lists joined up, after checking that each page fits a model's limit."""
    whole = page = succeed(tool, **arguments)
    while True:
        assert len(json.dumps(page, ensure_ascii=False).encode()) < MODEL_LIMIT * 0.6
        if "next_offset" not in page:
            return whole
        page = succeed(tool, offset=page["next_offset"], **arguments)
        whole = whole | {key: whole[key] + page[key] for key in page["counts"]}


def by_name(rows):
    return {row["name"]: row for row in rows}


def add_rig(bones, name="Rig"):
    """`bones` maps each name to its parent's. The nth bone runs from a height of n to n + 1."""
    rig = bpy.data.objects.new(name, bpy.data.armatures.new(name))
    bpy.context.collection.objects.link(rig)
    bpy.ops.object.select_all(action="DESELECT")
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    for height, (bone_name, parent) in enumerate(bones.items()):
        bone = rig.data.edit_bones.new(bone_name)
        bone.head, bone.tail = (0, 0, height), (0, 0, height + 1)
        bone.parent = parent and rig.data.edit_bones[parent]
    bpy.ops.object.mode_set(mode="OBJECT")
    return rig


def add_action(owner, name, path, values, frames=(1, 11), index=-1):
    """Keys the property in a new action, which is left as the active one."""
    owner.id_data.animation_data_create().action = None
    for frame, value in zip(frames, values, strict=True):
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame, index=index)
    action = owner.id_data.animation_data.action
    action.name = name
    return action


def push_down(owner, start=1, track=None):
    animation = owner.animation_data
    action, animation.action = animation.action, None
    if not track:
        track = animation.nla_tracks.new()
        track.name = action.name
    strip = track.strips.new(action.name, start, action)
    strip.name = action.name
    return strip
