"""A package is a folder that holds a model, a texture set or an HDRI, with all that it needs."""

import hashlib
import json
import os
import struct
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from ..core.errors import AxiomError
from ..core.report import Json
from ..core.text_formats import files_named_by_obj, is_embedded
from ..core.texture_sets import find_sets, recognise
from ..core.versioned_json import parse_versioned, reading

MANIFEST = "axiom-asset.json"
FORMAT_VERSION = 1
MAX_FILES = 20_000
MODEL_SUFFIXES = (".glb", ".gltf", ".obj")
HDRI_SUFFIXES = (".hdr", ".exr")
UNKNOWN = "unknown"
_FOLDERS_OF_A_MODEL = ("textures", "texture", "tex", "maps", "images", "materials")
_MAX_DEPTH_IN_PACKAGE = 3
_GLB_HEADER = struct.Struct("<4sIII4s")


def list_files(folder: Path) -> list[Path]:
    """Lists the files under `folder`, except hidden ones such as those that macOS adds to an archive."""
    files: list[Path] = []
    for count, (parent, folders, names) in enumerate(os.walk(folder)):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        files += (Path(parent, name) for name in names if not name.startswith("."))
        if len(files) + count > MAX_FILES:
            raise AxiomError(f"{folder} holds over {MAX_FILES:,} files. Name a folder inside it.")
    return sorted(files)


def inside(root: Path, name: str, named_by: str, start: Path | None = None) -> Path:
    """Resolves `name` from `start`. It refuses a name that would lead outside `root` on any operating system."""
    if "\0" not in name and ":" not in name and not PureWindowsPath(name).anchor:
        path = Path(os.path.realpath((start or root) / name.replace("\\", "/")))
        if path.is_relative_to(os.path.realpath(root)):
            return path
    shown = name.partition("?")[0][:120]  # A link's query may be a signature.
    raise AxiomError(f"{named_by} points outside its package, to {shown!r}, so it was refused.")


def _gltf_uris(model: Path) -> Iterator[str]:
    try:
        with model.open("rb") as file:
            header = file.read(_GLB_HEADER.size)
            # Blender too goes by the content, whatever the name says.
            text = file.read(_GLB_HEADER.unpack(header)[3]) if header.startswith(b"glTF") else header + file.read()
        content = json.loads(text)
        uris = [entry["uri"] for kind in ("buffers", "images") for entry in content.get(kind, ()) if "uri" in entry]
        yield from (unquote(uri) for uri in uris if not is_embedded(uri))
    except (ValueError, TypeError, AttributeError, RecursionError, struct.error):
        raise AxiomError(f"{model.name} is damaged, or is no glTF file.") from None


def files_of_model(model: Path, root: Path) -> list[Path]:
    """Returns the model's file and the files that it refers to."""
    needed = [inside(root, str(model.relative_to(root)), model.name)]
    if model.suffix.lower() == ".obj":
        for owner, path in files_named_by_obj(model):
            # An absolute path that leads nowhere is from its author's machine, and is never read.
            if os.path.exists(path) or ".." in path.parts:
                needed.append(inside(root, os.path.relpath(path, root), owner.name))
        return list(filter(os.path.isfile, dict.fromkeys(needed)))
    for uri in _gltf_uris(model):
        needed.append(path := inside(root, uri, model.name, model.parent))
        if not os.path.isfile(path):
            raise AxiomError(f"{model.name} needs {uri.partition('?')[0][:120]!r}, which is not in its package.")
    return list(dict.fromkeys(needed))


def contents(files: list[Path]) -> list[tuple[str, Path, str]]:
    """Returns the type, path and name of each asset in `files`. A model's textures count as part of the model."""
    models = [path for path in files if path.suffix.lower() in MODEL_SUFFIXES]
    with_models = {model.parent for model in models}
    with_models |= {
        path.parent
        for path in files
        if path.parent.name.lower() in _FOLDERS_OF_A_MODEL and path.parent.parent in with_models
    }
    rest = [path for path in files if path.parent not in with_models or path.suffix.lower() == ".hdr"]
    sets = [entry for entry in find_sets(rest) if len(entry.files) > 1 or entry.files[0].role == "base_color"]
    mapped = {file.path for entry in sets for file in entry.files}
    skies = [path for path in rest if path.suffix.lower() in HDRI_SUFFIXES and path not in mapped]
    return [
        # Sketchfab calls every model "scene".
        *(("MODEL", path, path.parent.name if path.stem == "scene" else path.stem) for path in models),
        *(("TEXTURE", entry.files[0].path.parent, entry.name) for entry in sets),
        *(("HDRI", path, path.stem) for path in skies if recognise(path).role not in ("normal", "height")),
    ]


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def write_manifest(root: Path, asset: Json) -> None:
    files = {path.relative_to(root).as_posix(): sha256_of(path) for path in list_files(root) if path != root / MANIFEST}
    content = {"version": FORMAT_VERSION, **asset, "files": files}
    (root / MANIFEST).write_text(json.dumps(content, indent=1, ensure_ascii=False), encoding="utf-8")


def _read_manifest(root: Path) -> tuple[Json, dict[Path, str]]:
    """What is known of the package's origin, and its files' checksums."""
    shape = {"files": dict} | dict.fromkeys(local_asset(""), str)
    with reading(root / MANIFEST, "Download the asset again, or delete that file."):
        manifest = parse_versioned((root / MANIFEST).read_bytes(), FORMAT_VERSION, shape)
        del manifest["version"]
        checksums = {inside(root, name, MANIFEST): checksum for name, checksum in manifest.pop("files").items()}
    return manifest, checksums


def verified_manifest(root: Path, covering: Iterable[Path] = ()) -> Json | None:
    """The package's origin, once its files have matched their checksums.

    Returns None if there is no manifest, or if a file of `covering` was added later and so has another origin.
    """
    if not (root / MANIFEST).is_file():
        return None
    manifest, checksums = _read_manifest(root)
    if not checksums.keys() >= set(covering):
        return None
    for path, checksum in checksums.items():
        if not os.path.isfile(path) or sha256_of(path) != checksum:
            raise AxiomError(f"{path} is missing or fails its checksum. Download the asset again.")
    return manifest


def package_around(folder: Path) -> Path | None:
    """The nearest folder with a manifest."""
    around = (folder, *folder.parents[:_MAX_DEPTH_IN_PACKAGE])
    return next((parent for parent in around if os.path.isfile(parent / MANIFEST)), None)


def origin_of(file: Path, name: str) -> Json:
    """Returns the credit for a single file. Checksums are not verified, since that would freeze Blender's window."""
    if root := package_around(file.parent):
        manifest, checksums = _read_manifest(root)
        if file in checksums:
            return manifest
    return local_asset(name)


def local_asset(name: str) -> Json:
    return {"source": "Local file", "name": name, "author": UNKNOWN, "license": UNKNOWN, "url": ""}


def too_large(what: str, size: float, limit: float) -> AxiomError:
    return AxiomError(f"{what} is at least {round(size / 1e6, 3):,g} MB, and max_download_mb is {limit / 1e6:g}.")
