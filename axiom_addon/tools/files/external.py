"""The files that a .blend file reads besides itself, and pointing it at them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Annotated, Any, Literal

import bpy

from ....core.errors import AxiomError, nearest
from ....core.report import Json
from ...execution.registry import free, tool
from ..common.arguments import find_in, to_change
from ..common.paths import file_or_folder_to_read

Kind = Literal["IMAGE", "FONT", "SOUND", "MOVIECLIP", "VOLUME", "CACHEFILE"]
PACKABLE = ("IMAGE", "FONT", "SOUND")
_COLLECTIONS: dict[Kind, str] = {
    "IMAGE": "images",
    "FONT": "fonts",
    "SOUND": "sounds",
    "MOVIECLIP": "movieclips",
    "VOLUME": "volumes",
    "CACHEFILE": "cache_files",
}
_MAX_SEARCHED_FOLDERS = 500


@dataclass
class ExternalFile:
    owner: Any
    # The path as the .blend file has it.
    stored: str
    # None where relink_file cannot change the path: that of a modifier or a strip, or of a library, which undo misses.
    kind: Kind | None = None
    # For a strip of pictures, the names of its files in the folder `stored`.
    names: tuple[str, ...] = ()
    # For a sequence, the numbers of the files that the scene's frames show.
    numbers: tuple[int, ...] = ()

    @cached_property
    def paths(self) -> list[Path]:
        # Blender reads a path from Windows on any system.
        path = os.path.normpath(bpy.path.abspath(self.stored.replace("\\", "/"), library=self.owner.library))
        if getattr(self.owner, "source", "") == "TILED":
            return [Path(_of_tile(path, tile.number)) for tile in self.owner.tiles]
        if self.numbers and (found := re.fullmatch(r"(.*?)(\d+)(\D*)", (file := Path(path)).stem)):
            return [file.with_stem(f"{found[1]}{number:0{len(found[2])}}{found[3]}") for number in self.numbers]
        return [Path(path, name) for name in self.names] or [Path(path)]

    @property
    def is_series(self) -> bool:
        return len(self.paths) > 1 or "<U" in self.stored

    @property
    def is_lost(self) -> bool:
        return bool(self.missing) and not self.is_series

    @cached_property
    def missing(self) -> list[Path]:
        return [path for path in self.paths if not os.path.isfile(path)]


def _of_tile(path: str, number: int) -> str:
    row, column = divmod(number - 1001, 10)
    return path.replace("<UDIM>", str(number)).replace("<UVTILE>", f"u{column + 1}_v{row + 1}")


def is_absolute(stored: str) -> bool:
    return not stored.startswith("//")


def file_name(stored: str) -> str:
    return re.split(r"[/\\]", stored)[-1]


def files_by_name(folder: Path) -> dict[str, list[Path]]:
    """The files in and under a folder, by their names in lower case."""
    found = defaultdict(list)
    for parent, _, names in islice(os.walk(folder), _MAX_SEARCHED_FOLDERS):
        for name in names:
            found[name.casefold()].append(Path(parent, name))
    return found


def strips_of(scene: Any) -> list[Any]:
    editor = scene.sequence_editor
    return list(editor.strips_all if hasattr(editor, "strips_all") else editor.sequences_all) if editor else []


def _reads_a_file(data: Any) -> bool:
    if data.filepath in ("", "<builtin>") or getattr(data, "packed_file", None) or data.is_missing:
        return False
    return data.id_type != "IMAGE" or (data.source not in ("GENERATED", "VIEWER") and not data.is_dirty)


def _shown_numbers(image: Any, used: Sequence[Any]) -> tuple[int, ...]:
    """Empty unless the image is a sequence, and a scene that plays it is among `used`."""
    scene: Any = bpy.context.scene
    if image.id_type != "IMAGE" or image.source != "SEQUENCE" or scene not in used:
        return ()
    trees = (data if data.id_type == "NODETREE" else getattr(data, "node_tree", None) for data in used)
    holders = [*used, *(node for tree in trees if tree for node in tree.nodes if not node.mute)]
    numbers = set()
    for holder in (holder for holder in holders if getattr(holder, "image", None) == image):
        user = getattr(holder, "image_user", holder)  # The compositor's node has these settings itself.
        if length := getattr(user, "frame_duration", 0):
            for frame in range(scene.frame_start, scene.frame_end + 1, scene.frame_step):
                passed = frame - user.frame_start
                numbers.add(
                    user.frame_offset + 1 + (passed % length if user.use_cyclic else min(max(passed, 0), length - 1))
                )
    return tuple(sorted(numbers))


def external_files(used: Sequence[Any]) -> Iterator[ExternalFile]:
    """The files of these datablocks, and the libraries that they come from, apart from those that Blender ships."""
    libraries: dict[Any, None] = {}
    for data in used:
        if data.library and not getattr(data, "is_linked_packed", False):
            libraries[data.library] = None
        if data.id_type in _COLLECTIONS and _reads_a_file(data):
            yield ExternalFile(data, data.filepath, data.id_type, numbers=_shown_numbers(data, used))
        yield from _files_of_parts(data)
    shipped = bpy.utils.system_resource("DATAFILES")  # type: ignore[attr-defined]
    for library in (library for library in libraries if not library.packed_file):
        file = ExternalFile(library, library.filepath)
        if not (shipped and file.paths[0].is_relative_to(shipped)):
            yield file


def _files_of_parts(data: Any) -> Iterator[ExternalFile]:
    for strip in strips_of(data) if data.id_type == "SCENE" else ():
        if strip.type == "MOVIE" and not strip.mute:
            yield ExternalFile(data, strip.filepath)
        elif strip.type == "IMAGE" and not strip.mute:
            yield ExternalFile(data, strip.directory, names=tuple(entry.filename for entry in strip.elements))
    for entry in data.modifiers if data.id_type == "OBJECT" else ():
        if (entry.type == "MESH_CACHE" or getattr(entry, "is_external", False)) and entry.filepath:
            yield ExternalFile(data, entry.filepath)
    tree = data if data.id_type == "NODETREE" else getattr(data, "node_tree", None) if data.id_type != "SCENE" else None
    for node in tree.nodes if tree else ():
        if node.type in ("TEX_IES", "SCRIPT") and node.mode == "EXTERNAL" and node.filepath:
            yield ExternalFile(data, node.filepath)


@tool("changes", cost=free)
def relink_file(
    name: Annotated[str, "of the image, font or other data in Blender"],
    kind: Kind = "IMAGE",
    path: Annotated[
        str | None, "its file, or a folder to search; by default a missing one is searched for beside the .blend"
    ] = None,
    pack: Annotated[bool, "store an image, font or sound inside the .blend"] = False,
) -> Json:
    """Mend the path of a texture, font, sound or cache: point a missing one at its file, make an absolute path
    relative to the .blend, or pack (embed) the file so that it travels with the scene. No file on disk changes."""
    data = find_in(getattr(bpy.data, _COLLECTIONS[kind]), name, kind.lower())
    if pack and kind not in PACKABLE:
        raise AxiomError("Only images, fonts and sounds can be packed. Move the file beside the .blend instead.")
    if getattr(data, "is_dirty", False):  # A new path would lose it, and so would undoing the packing.
        raise AxiomError(f"{name!r} has unsaved paint. Save or pack it in the Image Editor first.")
    if not (pack or path is not None or (bpy.data.filepath and data.filepath not in ("", "<builtin>"))):
        raise AxiomError(f"A relative path needs a saved .blend file, and a file for {name!r}. Save it, or use pack.")
    to_change(data)
    if path is None and bpy.data.filepath and _reads_a_file(data) and ExternalFile(data, data.filepath).is_lost:
        path = "//"
    if path is not None:
        found = file_or_folder_to_read(path)
        data.filepath = _relative(str(_only_match(file_name(data.filepath), found) if found.is_dir() else found))
    elif not pack:
        # Setting an image's filepath would load it again.
        setattr(data, "filepath_raw" if kind == "IMAGE" else "filepath", _relative(data.filepath))
    if pack and not data.packed_file:
        _pack(data)
    return {"name": data.name, "path": data.filepath, "packed": bool(getattr(data, "packed_file", None))}


def _only_match(name: str, folder: Path) -> Path:
    files = files_by_name(folder)
    if len(same := files.get(name.casefold(), [])) == 1:
        return same[0]
    if same:
        raise AxiomError(f"Several files are called {name}: {', '.join(map(str, same[:5]))}. Ask which is meant.")
    similar = [str(files[other][0]) for other in nearest(name.casefold(), files, 3)]
    advice = f" These are other files with similar names: {', '.join(similar)}." if similar else ""
    raise AxiomError(
        f"No file called {name} is in {folder}, or in the first {_MAX_SEARCHED_FOLDERS} folders under it.{advice}"
    )


def _relative(path: str) -> str:
    try:
        return bpy.path.relpath(path) if bpy.data.filepath else path
    except ValueError:
        raise AxiomError(f"{path} is on another drive than the .blend file, so no relative path leads to it.") from None


def _pack(data: Any) -> None:
    if not _reads_a_file(data) or ExternalFile(data, data.filepath).missing:
        raise AxiomError(f"{data.name!r} has no file to pack. Give its path.")
    try:
        data.pack()
    except RuntimeError as error:
        raise AxiomError(f"Blender cannot pack {data.name!r}: {str(error).removeprefix('Error: ').strip()}") from None
