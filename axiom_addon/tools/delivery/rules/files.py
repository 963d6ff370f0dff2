"""The other files that a delivery needs, and whether they will be found."""

import ntpath
import os
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PureWindowsPath
from typing import Any

import bpy

from .....core.delivery_targets import EXPORTED
from ....findings.problems import Fix
from ....findings.wording import listed, quoted
from ....inspection.datablocks import RENDER_IMAGES
from ....jobs.files.textures import nodes_of
from ...files.external import PACKABLE, ExternalFile, external_files, file_name, files_by_name, is_absolute
from ..contents import Delivery
from ..fixes import calling
from . import Flaw, rule


def _used_data(delivery: Delivery) -> list[Any]:
    """The datablocks that the delivery would be different without."""
    if delivery.target == "RENDER_FARM":
        return delivery.reached
    found = [] if delivery.named else list(delivery.scene.collection.children_recursive)
    for item in delivery.sources:
        found += [
            item,
            item.data,
            item.instance_collection,
            *(getattr(each, "node_group", None) for each in item.modifiers),
        ]
        found += [getattr(item.data, "font", None), item.override_library and item.override_library.reference]
    for material in delivery.materials if delivery.target != "PRINTER" else ():
        nodes = [node for node in nodes_of(material) if not node.mute]
        found += [material, *(getattr(node, name, None) for node in nodes for name in ("node_tree", "image"))]
    return list(dict.fromkeys(filter(None, found)))


def _relinking(label: str, file: ExternalFile, **arguments: Any) -> Fix | None:
    return calling(label, "relink_file", kind=file.kind, name=file.owner.name, **arguments) if file.kind else None


@rule("missing_file", *EXPORTED, "RENDER_FARM")
def missing_file(delivery: Delivery) -> Iterator[Flaw]:
    nearby = cache(lambda: files_by_name(Path(bpy.data.filepath).parent))
    used = _used_data(delivery)
    for file in (file for file in external_files(used) if file.missing):
        if len(file.missing) < len(file.paths) or file.numbers:
            names = listed([path.name for path in file.missing])
            yield Flaw(file.owner, f"{quoted(file.owner)} lacks the files {names}. Restore them.")
            continue
        message = f"{quoted(file.owner)} needs the file {quoted(file.stored)}, which is missing."
        is_library = isinstance(file.owner, bpy.types.Library)
        advice = "Relocate it in the Outliner." if is_library else "Use File > External Data > Find Missing Files."
        if delivery.project and not file.is_series and len(same := nearby()[file_name(file.stored).casefold()]) == 1:
            path = f"//{same[0].relative_to(Path(bpy.data.filepath).parent).as_posix()}"
            fix = _relinking("Use that file", file, path=path)
            yield Flaw(file.owner, f"{message} There is one at {quoted(path)}. {'Use that.' if fix else advice}", fix)
        else:
            yield Flaw(file.owner, f"{message} {advice}")
    lost = defaultdict(list)
    for data in (data for data in used if data.is_missing and data.library):
        lost[data.library].append(data)
    for library, group in lost.items():
        if os.path.isfile(bpy.path.abspath(library.filepath)):
            yield Flaw(
                library, f"{listed(group)} is linked from {quoted(library)}, which no longer has it. Link it again."
            )


def is_on_the_farm(delivery: Delivery, stored: str) -> bool:
    """Whether an absolute path is one that the studio says every machine has."""
    path, *folders = (
        PureWindowsPath(ntpath.normpath(each)) for each in (stored, *(delivery.limits.shared_folders or ()))
    )  # These take either kind of slash, and ignore case.
    return any(map(path.is_relative_to, folders))


@rule("absolute_path", "RENDER_FARM")
def absolute_path(delivery: Delivery) -> Iterator[Flaw]:
    for file in _local_files(delivery):
        if is_absolute(file.stored):
            message = f"{quoted(file.owner)} has the absolute path {quoted(file.stored)}, which other machines lack."
            if not delivery.project or file.paths[0].is_relative_to(delivery.project):
                fix = _relinking("Make the path relative", file) if delivery.project else None
                yield Flaw(file.owner, f"{message} Use File > External Data > Make Paths Relative.", fix)
            else:
                yield _to_bring_along(file, message)


@rule("outside_project", "RENDER_FARM", weight="info")
def outside_project(delivery: Delivery) -> Iterator[Flaw]:
    for file in _local_files(delivery):
        if delivery.project and not is_absolute(file.stored) and not file.paths[0].is_relative_to(delivery.project):
            message = f"{quoted(file.owner)} reads {quoted(file.stored)}, which is outside the project's folder."
            yield _to_bring_along(file, message)


def _local_files(delivery: Delivery) -> Iterator[ExternalFile]:
    for file in external_files(_used_data(delivery)):
        if not file.missing and not is_on_the_farm(delivery, str(file.paths[0])):
            yield file


def _to_bring_along(file: ExternalFile, message: str) -> Flaw:
    if file.kind in PACKABLE and getattr(file.owner, "source", "FILE") in ("FILE", "TILED"):
        fix = _relinking("Pack it into this file", file, pack=True)
        return Flaw(file.owner, f"{message} Pack it, or move it into the project's folder.", fix)
    return Flaw(file.owner, f"{message} Move it into the project's folder.")


@rule("unsaved", "RENDER_FARM")
def unsaved(delivery: Delivery) -> Iterator[Flaw]:
    if not bpy.data.filepath:
        yield Flaw(delivery.scene, "The file has never been saved, and a farm renders what is on disk. Save it.")
    elif bpy.data.is_dirty and not bpy.app.background:
        yield Flaw(delivery.scene, "The file has unsaved changes. Save it before you send it.", is_mild=True)
    for image in delivery.reached:
        if image.id_type == "IMAGE" and image.is_dirty and image.type not in RENDER_IMAGES:
            yield Flaw(image, f"{quoted(image)} has paint that is in no file. Save or pack it in the Image Editor.")
