"""Clean copies of OBJ, STL and glTF files. Blender's importers silently skip what they do not understand."""

import codecs
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

from .errors import AxiomError

_NUMBER = rb"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_BAD_OBJ_VERTEX = re.compile(rb"^v[ \t](?![ \t]*%b(?:[ \t]+%b){2,}[ \t]*(?:#|$)).*" % (_NUMBER, _NUMBER), re.M | re.I)
_BAD_OBJ_FACE = re.compile(rb"^f[ \t](?![ \t]*-?[1-9][-\d/]*(?:[ \t]+-?[1-9][-\d/]*){2,}[ \t]*(?:#|$)).*", re.M)
_BAD_STL_VERTEX = re.compile(rb"^vertex(?!(?:[ \t]+%b){3}[ \t]*$).*" % _NUMBER, re.M)
_TEXTURE_OPTION = (
    rb"-[ost](?: +%b){1,3}|-mm(?: +%b){2}|-(?:bm|boost|texres) +%b" % (_NUMBER, _NUMBER, _NUMBER)
    + rb"|-(?:blendu|blendv|cc|clamp|imfchan|type) +\w+"
)
_TEXTURE = re.compile(rb"^((?:map_\w+|bump|refl|norm|disp)(?: +(?:%b)(?= ))*) *(.*)" % _TEXTURE_OPTION, re.M)
# Blender takes each of these for a space.
_CONTROLS = bytes(code for code in range(32) if code not in b"\r\n")
_TO_SPACES = bytes.maketrans(_CONTROLS, b" " * len(_CONTROLS))
_STL_HEADER_BYTES, _STL_TRIANGLE_BYTES = 84, 50


def _lines_of(path: Path) -> bytes:
    """Returns the file with each line stripped. It stays bytes, since only names can hold more than ASCII."""
    content = path.read_bytes().removeprefix(codecs.BOM_UTF8)
    if b"\0" in content[:1000]:
        raise AxiomError("It is not UTF-8 text. If it is UTF-16, save it again as UTF-8.")
    return b"\n".join(line.strip() for line in content.translate(_TO_SPACES).splitlines())


def _refuse_first(pattern: re.Pattern[bytes], text: bytes, expected: str) -> None:
    if found := pattern.search(text):
        line, shown = text.count(b"\n", 0, found.start()) + 1, found[0][:80].decode(errors="replace")
        raise AxiomError(f"Line {line} is {shown!r}, and should hold {expected}.")


def _obj_text(path: Path) -> bytes:
    return _lines_of(path).replace(b"\\\n", b" ")


def _libraries(path: Path, text: bytes) -> list[Path]:
    lines = re.findall(rb"^mtllib +(.+)", text, re.M)
    named = (name for line in lines for name in re.split(rb'(?i)(?<=\.mtl)"? +(?=.+\.mtl)', line))
    return [_named_file(path, name) for name in dict.fromkeys(named)]


def _named_file(owner: Path, name: bytes) -> Path:
    given = name.decode(errors="replace").replace('"', "").replace("\\", "/")
    # Exporters write paths from their own machines, while the files travel beside the model.
    places = [owner.parent / given, owner.parent / Path(given).name]
    return next(filter(os.path.isfile, places), places[0])


def _textures(library: Path) -> Iterator[Path]:
    lines = _TEXTURE.finditer(_lines_of(library) if os.path.isfile(library) else b"")
    return (_named_file(library, line[2]) for line in lines if line[2])


def files_named_by_obj(path: Path) -> Iterator[tuple[Path, Path]]:
    """Yields (referring file, referred file) for each material library and texture that Blender would read."""
    for library in _libraries(path, _obj_text(path)) or [path.with_suffix(".mtl")]:
        yield path, library
        yield from ((library, texture) for texture in _textures(library))


def clean_obj(path: Path, folder: Path, notes: list[str]) -> Path:
    text = _obj_text(path)
    _refuse_first(_BAD_OBJ_VERTEX, text, "three numbers with decimal points")
    _refuse_first(_BAD_OBJ_FACE, text, "three or more vertex numbers, counted from 1")
    libraries = _libraries(path, text)
    if missing := [library.name for library in libraries if not os.path.isfile(library)]:
        notes.append(f"Its material file {missing[0][:100]} is missing, so its materials are plain.")
    libraries = list(filter(os.path.isfile, libraries or [path.with_suffix(".mtl")]))
    if missing := [file.name for library in libraries for file in _textures(library) if not os.path.isfile(file)]:
        notes.append(f"Its texture {missing[0][:100]} is missing.")
    materials = map(_with_absolute_paths, libraries)
    copy = folder / path.name
    copy.with_suffix(".mtl").write_bytes(b"\n".join(materials))  # Blender looks beside the OBJ for this name.
    copy.write_bytes(re.sub(rb"(?m)^mtllib.*", b"", text) + b"\n")
    return copy


def _with_absolute_paths(library: Path) -> bytes:
    def rewrite(line: re.Match[bytes]) -> bytes:
        texture = _named_file(library, line[2])
        # Blender tries other spellings of a missing file. This keeps those tries inside the model's folder.
        place = texture if os.path.isfile(texture) else library.parent / texture.name
        return line[1] + b" " + bytes(place) if line[2] else b""

    return _TEXTURE.sub(rewrite, _lines_of(library))


def is_embedded(uri: str) -> bool:
    """Whether a glTF URI holds its data. Blender reads any other URI as a path."""
    return uri.startswith("data:") and ";base64," in uri


def clean_gltf(path: Path, folder: Path) -> Path:
    """Returns a copy without the byte order mark, which Blender refuses, or `path` if the file has no such mark."""
    with path.open("rb") as file:
        if file.read(len(codecs.BOM_UTF8)) != codecs.BOM_UTF8:
            return path
    try:
        content = json.loads(path.read_bytes())
        for entry in (*content.get("buffers", ()), *content.get("images", ())):
            if "uri" in entry and not is_embedded(entry["uri"]):
                entry["uri"] = f"{quote(path.parent.as_posix())}/{entry['uri']}"
    except (ValueError, TypeError, AttributeError, RecursionError):
        raise AxiomError("It is damaged, or is no glTF file.") from None
    (copy := folder / path.name).write_text(json.dumps(content), encoding="utf-8")
    return copy


def count_obj_faces(path: Path) -> int:
    return len(re.findall(rb"^f[ \t]", path.read_bytes(), re.M))


def clean_stl(path: Path, folder: Path) -> Path:
    with path.open("rb") as file:
        header = file.read(_STL_HEADER_BYTES)
    triangles = int.from_bytes(header[-4:], "little")
    length, size = _STL_HEADER_BYTES + _STL_TRIANGLE_BYTES * triangles, path.stat().st_size
    copy = folder / path.name
    if len(header) == _STL_HEADER_BYTES and 0 <= size - length < _STL_TRIANGLE_BYTES:
        copy.write_bytes(path.read_bytes()[:length])  # Blender takes a padded binary file for text.
        return copy
    if header.endswith(b"\0\0"):  # The high bytes of a triangle count, so the file is binary.
        raise AxiomError(
            f"It is damaged or cut short: its {triangles:,} triangles need {length:,} bytes, not {size:,}."
        )
    text = _lines_of(path).lower()
    _refuse_first(_BAD_STL_VERTEX, text, "three numbers with decimal points")
    if b"endsolid" not in text[-1000:]:
        raise AxiomError("It is cut short, or is no STL file: it does not end with endsolid.")
    copy.write_bytes(text + b"\n")
    return copy
