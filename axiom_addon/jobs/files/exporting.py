"""The job that exports, and then reads the file back. Its scene is a copy, so it is rearranged to suit the format."""

from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any

import bpy

from ....core.errors import AxiomError
from ....core.report import Json
from ...execution.modes import enter_object_mode
from ...inspection import build_marks
from ...inspection.datablocks import data_kinds
from ..job_process import leave_answer
from .clips import (
    Clips,
    find_clips,
    land_keys_on_frames,
    owners_in,
    played_as_takes,
    put_on_tracks,
    stash_spare_actions,
    uses_of,
)
from .companions import group_levels
from .contents import Contents, cutters_of, drawn, is_outline, rigs_of, shape_keys_of, survey
from .formats import METRES_IN, Format, Unit, format_of, operator, scale_all
from .losses import Losses, image_files
from .motion import deforming, moving_without_keys
from .plain_objects import instanced_collection, make_plain
from .poses import take_pose
from .reading_back import read_back
from .replaying import Replay
from .textures import (
    flatten_procedural_colors,
    give_images_files,
    images_of,
    materials_of,
    remove_missing_nodes,
    use_principled_shader,
)

RESULT_FOLDER = "exported"
_SHOWN_NAMES = 4
_MAX_SEPARATE_TAKES = 20
# An object's name and its library's, since a linked object may have the name of a local one.
Key = tuple[str, str | None]


def export_objects(
    folder: Path,
    *,
    file_name: str,
    keys: list[Key],
    skipped: dict[str, list[str]],
    unit: Unit,
    factor: float,
    animation: bool,
    pose: Json | None = None,
) -> Json:
    """Exports objects into the job's folder, and says what the file holds and lacks.

    `skipped` names the objects that were not chosen, by reason. `factor` converts the scene's unit to `unit`.
    """
    entry, target = format_of(file_name), folder / RESULT_FOLDER / file_name
    enter_object_mode()
    by_key = {(item.name, item.library and item.library.name): item for item in bpy.data.objects}
    items = [by_key[name, library] for name, library in keys]
    if bpy.data.libraries:  # Linked data cannot be rearranged.
        bpy.ops.object.make_local(type="ALL")
    for data in (data for kind in data_kinds() for data in getattr(bpy.data, kind)):
        data.pop(build_marks.PROPERTY, None)
    if entry.name == "FBX":
        items += group_levels(items)
    names = [item.name for item in items]
    export = _Export(entry, items, animation=animation)
    if pose:
        local = {name: item for (name, library), item in by_key.items() if not library}
        take_pose(pose, local, export.losses, is_animated=animation and "rigs" not in entry.lacks)
    export.note_skipped(skipped)
    export.prepare(folder)
    replay = Replay(export.items if animation and entry.name in ("glTF", "FBX") else [])
    count = export.write(target, factor)
    answer = {"notes": export.notes, "missing": [], "left_out": export.losses.to_json()}
    leave_answer(folder, answer | {"unread": "Blender crashed while reading it."})
    try:
        file = read_back(entry, target, count)
        file.clip_differences = replay.differences(entry, target)
    except Exception as error:  # noqa: BLE001 - an importer can fail in any way, and the file is delivered all the same.
        return answer | {"unread": _cause(error)}
    missing = export.compare(file, factor)
    export.losses.compare_motion(replay.boxes, file.clip_differences)
    lost = [number for number, name in enumerate(names) if name in missing]
    return answer | {"holds": file.to_json(METRES_IN[unit]), "left_out": export.losses.to_json(), "missing": lost}


class _Export:
    def __init__(self, entry: Format, items: list[Any], *, animation: bool) -> None:
        self._format, self.items, self._wants_animation = entry, items, animation
        self._keeps_rigs = "rigs" not in entry.lacks
        self._is_animated = animation and self._keeps_rigs
        self.losses = Losses(entry)
        self.notes: list[str] = []
        self._members = self._find_members()
        self._sources = list(dict.fromkeys([*items, *(item for group in self._members.values() for item in group)]))
        _show(self._sources)
        self._original, self._prepared = survey(items), Contents()
        self._clips: Clips = {}
        self._image_files: dict[str, str] = {}
        self._has_timeline = False

    def _find_members(self) -> dict[Any, list[Any]]:
        """The objects that render in each collection that is instanced, with their rigs."""
        members: dict[Any, list[Any]] = {}
        pending = list(self.items)
        for item in pending:  # The list grows, since collections can be nested.
            if (collection := instanced_collection(item)) and collection not in members:
                cutters = {cutter for member in collection.all_objects for cutter in cutters_of(member)}
                shown = [each for each in rendered_in(collection) if not (each in cutters and is_outline(each))]
                members[collection] = list(dict.fromkeys([*shown, *(rig for each in shown for rig in rigs_of(each))]))
                pending += members[collection]
                for member in set(collection.all_objects).difference(members[collection]):
                    member.hide_viewport = True
                    self.losses.add("objects", [member.name], f"They are hidden or cutters in {collection.name}.")
        return members

    def note_skipped(self, skipped: dict[str, list[str]]) -> None:
        """Names the objects that were not chosen, except those that are in the file as instances."""
        instanced = {instance.object.original.name for _, instance in drawn(self.items) if instance.is_instance}
        for reason, names in skipped.items():
            self.losses.add("objects", (name for name in names if name not in instanced), reason)

    def prepare(self, folder: Path) -> None:
        losses, sources = self.losses, self._sources
        strays = stash_spare_actions(sources)
        losses.add_unexportable(sources, with_animation=self._is_animated)
        moving, spared = self._find_motion()
        keys = {item.name: block.key_blocks.keys()[1:] for item in sources if (block := shape_keys_of(item))}
        skinned, clips = [item.name for item in sources if rigs_of(item)], list(find_clips(sources))

        self.items = make_plain(self.items, self._members, keeps_rigs=self._keeps_rigs, spared=spared)
        for item in self.items if self._format.name == "FBX" else ():
            if rigs_of(item) and item.data.users > 1:  # FBX ties a skin to the mesh, so a shared one gets one rig.
                item.data = item.data.copy()
        if "materials" not in self._format.lacks:
            self._prepare_materials(folder)
        self._clips = find_clips(self.items) if self._is_animated else {}
        self._prepared = survey(self.items)
        self._image_files = image_files(self._prepared.textures)

        for part in self._prepared.parts:
            part.is_animated = part.name in moving
            lost = (f"{part.name}: {key}" for key in keys.get(part.name, ()) if key not in part.shape_keys)
            losses.add_missing("shape keys", lost, "They are not on a mesh, or a modifier gives each other vertices.")
        if not self._keeps_rigs:
            losses.add_missing("skin weights", skinned)
        if not self._is_animated:
            losses.add_missing("clips", clips, "The argument animation is false.")
        else:
            reason = "No exported object has them. Stash each on its object in the Action Editor."
            losses.add("actions", (action.name for action in strays), reason)
        if self._is_animated and self._format.name == "USD":
            self._clips = {name: self._clips[name] for name in losses.add_off_timeline(self._clips)}
            uses = (use for owner in owners_in(self.items) for use in uses_of(owner))
            self._has_timeline = bool(moving or spared) or any(use.plays for use in uses)

    def _find_motion(self) -> tuple[set[str], set[Any]]:
        """The names of the objects that move without keyframes, and the objects that must keep their modifiers."""
        if not self._is_animated:
            return set(), set()
        moving, changing = {item.name for item in moving_without_keys(self._sources)}, deforming(self._sources)
        # USD stores a mesh for each frame, but its exporter drops the instances of selected objects.
        instancers = {owner for owner, instance in drawn(changing) if instance.is_instance}
        spared = changing - instancers if self._format.name == "USD" else set()
        reason = "Modifiers and simulations are exported as in this frame. USD holds their motion, but for instances."
        self.losses.add("motion", sorted(item.name for item in changing - spared), reason)
        return moving, spared

    def _prepare_materials(self, folder: Path) -> None:
        materials = materials_of(self.items)
        for material in materials:
            use_principled_shader(material)
            self.losses.add_shading(material)
        for material in materials:  # Only now, since materials can share a node group.
            remove_missing_nodes(material)
        if flattened := flatten_procedural_colors(materials):
            names = ", ".join(flattened[:_SHOWN_NAMES])
            sentence = f"Only image textures can be exported, so procedural ones became a plain colour: {names}."
            self.notes.append(sentence)
        give_images_files({image for material in materials for image in images_of(material)}, folder)

    def write(self, target: Path, factor: float) -> int:
        """Returns the number of objects that the exporter was given."""
        scene: Any = bpy.context.scene
        entry, items = self._format, list(self.items)
        scene.unit_settings.scale_length = 1
        if entry.name == "USD":
            _name_data_after_objects(items)
        if abs(factor - 1) > 1e-6 and self._keeps_rigs:
            items.append(scale_all(list(scene.objects), factor, target.stem))
        _select(items)
        target.parent.mkdir()
        try:
            with self._arranged_clips():
                outcome = operator(entry.exporter)(filepath=str(target), **self._options(target, factor))
        except RuntimeError as error:
            raise AxiomError(f"Blender's {entry.name} exporter failed: {_cause(error)}") from None
        if "FINISHED" not in outcome:
            raise AxiomError(f"Blender's {entry.name} exporter gave up.")
        return len(items)

    def _arranged_clips(self) -> AbstractContextManager[None]:
        scene: Any = bpy.context.scene
        if self._format.name != "USD":
            land_keys_on_frames(self._clips)
        if self._format.name == "glTF":
            put_on_tracks(self._clips, self.items)
        elif self._format.name == "FBX" and self._clips:
            uses = [use for uses in self._clips.values() for use in uses]
            # Each take samples every object, so a take for each of many objects would take quadratic time and space.
            if len(self._clips) > _MAX_SEPARATE_TAKES and len({use.owner for use in uses}) == len(uses):
                self.notes.append(f"The {len(self._clips):,} objects' actions are one clip, {scene.name}.")
                self._clips = {scene.name: uses}
            return played_as_takes(self._clips, self.items)
        return nullcontext()

    def _options(self, target: Path, factor: float) -> Json:
        options: Json = {"export_selected_objects": True, "global_scale": factor}
        match self._format.name:
            case "glTF":
                options = dict.fromkeys(("use_selection", "use_active_scene", "export_current_frame"), True)
                options |= {"export_cameras": True, "export_lights": True, "export_animations": self._is_animated}
                options |= {"export_anim_single_armature": False, "export_merge_animation": "NLA_TRACK"}
                options["export_format"] = "GLB" if target.suffix.lower() == ".glb" else "GLTF_SEPARATE"
            case "FBX":
                options = {"use_selection": True, "path_mode": "COPY", "embed_textures": True, "add_leaf_bones": False}
                options |= {"bake_anim": bool(self._clips), "bake_anim_use_all_actions": False}
                options["apply_scale_options"] = "FBX_SCALE_ALL"  # Avoids a scale of 100 in game engines.
            case "USD":
                options = {"selected_objects_only": True, "export_animation": self._has_timeline}
                options |= {"convert_world_material": False, "export_subdivision": "TESSELLATE", "export_hair": True}
                options["evaluation_mode"] = "VIEWPORT"
            case "OBJ":
                options |= {"path_mode": "COPY", "export_pbr_extensions": True, "export_colors": True}
            case "PLY":  # With several meshes, writing their other attributes can crash Blender.
                options["export_attributes"] = sum(item.type == "MESH" for item in self.items) == 1
        known = operator(self._format.exporter).get_rna_type().properties
        return {name: value for name, value in options.items() if name in known}

    def compare(self, file: Contents, factor: float) -> set[str]:
        """Adds what the file lacks to the losses. Returns the names of the objects that are wholly missing."""
        prepared = self._prepared
        if not self._keeps_rigs:  # An empty that only places other objects has done its work.
            parents = {part.parent for part in prepared.parts}
            prepared.parts = [part for part in prepared.parts if part.kind != "EMPTY" or part.name not in parents]
        missing = self.losses.compare(prepared, file, self._image_files)
        has_all = self._format.name == "USD" and file.clips  # They are all on its one timeline.
        self.losses.add_missing("clips", (name for name in self._clips if not (has_all or name in file.clips)))
        is_posed = self._keeps_rigs and any(part.kind == "ARMATURE" for part in prepared.parts)
        self.losses.compare_totals(self._original, file, factor, is_posed=is_posed)
        return missing


def _cause(error: Exception) -> str:
    """An add-on's error is a whole traceback, which ends in the cause and a location."""
    lines = [line for line in str(error).strip().splitlines() if not line.startswith("Location: ")]
    return lines[-1][:300] if lines else type(error).__name__


def rendered_in(collection: Any) -> list[Any]:
    inner = (child for child in collection.children if not (child.hide_render or child.hide_viewport))
    own = [item for item in collection.objects if not (item.hide_render or item.hide_viewport)]
    return [*own, *(item for child in inner for item in rendered_in(child))]


def _show(items: list[Any]) -> None:
    """Makes the viewport evaluate the objects, with the instances that a render would have."""
    scene: Any = bpy.context.scene
    layer: Any = bpy.context.view_layer
    present = set(scene.collection.objects)
    for item in items:
        if item not in present:
            scene.collection.objects.link(item)  # Its own collection may be hidden or excluded.
        item.hide_viewport = item.hide_render = item.hide_select = False
        item.show_instancer_for_viewport = item.show_instancer_for_render
        for settings in (system.settings for system in item.particle_systems):
            wanted = {"display_method": "RENDER", "display_percentage": 100}
            wanted["child_percent"] = settings.rendered_child_count
            for name, value in wanted.items():
                if getattr(settings, name) != value:  # Setting one discards the simulation.
                    setattr(settings, name, value)
    layer.update()
    for item in items:
        if item.hide_get():
            item.hide_set(False)


def _select(items: list[Any]) -> None:
    layer: Any = bpy.context.view_layer
    layer.update()
    for item in list(layer.objects.selected):
        item.select_set(False)
    for item in items:
        item.select_set(True)


def _name_data_after_objects(items: list[Any]) -> None:
    """USD stores data under its own name, below its object, and importers take that name for the object's."""
    owners = [item for item in items if item.data]
    for item in owners:
        item.data = item.data.copy() if item.data.users > 1 else item.data
    names = {item.name for item in owners}
    for kind in ("meshes", "armatures", "cameras", "lights", "hair_curves", "pointclouds", "volumes"):
        for number, data in enumerate([data for data in getattr(bpy.data, kind) if data.name in names]):
            data.name = f"Data {number}"
    for item in owners:
        item.data.name = item.name
