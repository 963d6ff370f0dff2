"""Recognises a texture's role from its file's name, as ambientCG, Poly Haven and Substance write them."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from .errors import AxiomError

# In order of preference, for a map that comes in several formats.
IMAGE_SUFFIXES = (".png", ".exr", ".tif", ".tiff", ".tga", ".bmp", ".jpg", ".jpeg", ".webp")
_NORMAL = "(nor|nrm|norm|normal|normals)( map)?"
# Each row has a role, the normal convention or channel layout that the name implies, and the words that name the role.
# A space in the words matches any separator or none.
_ROLES = (
    ("packed_map", "ORM", "orm|arm|occlusion roughness metallic"),
    ("packed_map", "RMA", "rma"),
    ("packed_map", "MRA", "mra|mrao"),
    ("packed_map", "", "metallic smoothness|metallic roughness|rough ao|mask map|packed"),
    ("normal", "OPENGL", f"{_NORMAL} (open gl|ogl|gl)|open gl {_NORMAL}"),
    ("normal", "DIRECTX", f"{_NORMAL} (direct x|dx)|direct x {_NORMAL}"),
    ("normal", "", _NORMAL),
    ("", "", "spec|specular( level| color)?|translucent|translucency|preview|thumb|thumbnail|curvature|thickness|id"),
    ("emission", "", "(emission|emissive)( color)?|emit"),
    ("base_color", "", "base colou?r|colou?r|col|diffuse|diff|albedo( transparency)?"),
    ("roughness", "", "roughness|rough"),
    ("glossiness", "", "glossiness|gloss|smoothness"),
    ("metallic", "", "metallic|metalness|metal"),
    ("height", "", "displacement|disp|height"),
    ("bump", "", "bump"),
    ("ao", "", "ambient occlusion|mixed ao|occlusion|ao"),
    ("opacity", "", "opacity|alpha"),
)
_SEPARATOR = r"[\s_.\-]"
_RESOLUTION = rf"{_SEPARATOR}+\(?(?P<resolution>\d{{1,2}}k|512|1024|2048|4096|8192)\)?"
# After the role there may be a variant's number, a resolution and a UDIM tile.
_ENDING = rf"(?:{_SEPARATOR}*(?:var)?\d{{1,2}})?(?:{_RESOLUTION})?(?:[._](?P<tile>10\d\d))?$"
_START = rf"(?:^|{_SEPARATOR}+|(?-i:(?<=[a-z0-9])(?=[A-Z])))"
_PATTERNS = [
    (role, mark, re.compile(rf"{_START}(?:{words.replace(' ', f'(?:{_SEPARATOR}?)')}){_ENDING}", re.I))
    for role, mark, words in _ROLES
]


@dataclass(frozen=True)
class TextureFile:
    path: Path
    # Empty for a picture that is not a material's map.
    role: str = ""
    # The normal convention or channel layout, if the name gives one.
    mark: str = ""
    set_name: str = ""
    resolution: str = ""
    tile: str = ""


def _interpretations(path: Path) -> list[TextureFile]:
    """Returns each role that the name could end in, the longest ending first: "metal_plate_diff" is a colour."""
    stem = unicodedata.normalize("NFC", path.stem).strip()
    found = [
        TextureFile(path, role, mark, stem[: match.start()], match["resolution"] or "", match["tile"] or "")
        for role, mark, pattern in _PATTERNS
        if (match := pattern.search(stem))
    ]
    return sorted(found, key=lambda file: len(file.set_name)) or [TextureFile(path)]


def recognise(path: Path) -> TextureFile:
    return _interpretations(path)[0]


@dataclass
class TextureSet:
    name: str
    files: list[TextureFile] = field(default_factory=list)

    def maps(self, normal_convention: str | None = None) -> dict[str, TextureFile]:
        """One file for each role. A separate map is preferred to a packed channel, and height to bump."""

        def preference(file: TextureFile) -> tuple[object, ...]:
            wanted = file.mark == (normal_convention or "OPENGL")
            return not wanted, not file.mark, IMAGE_SUFFIXES.index(file.path.suffix.lower()), file.path.name

        chosen = {file.role: file for file in sorted(self.files, key=preference, reverse=True)}
        if bump := chosen.pop("bump", None):
            chosen.setdefault("height", bump)
        if "roughness" in chosen:
            chosen.pop("glossiness", None)
        return chosen


def find_sets(paths: Iterable[Path]) -> list[TextureSet]:
    pictures = (path for path in paths if path.suffix.lower() in IMAGE_SUFFIXES)
    candidates = list(map(_interpretations, pictures))
    # "wall_rough_ao" is a packed map of the set "wall", unless its neighbours are of the set "wall_rough".
    votes = Counter((first.path.parent, first.set_name.casefold()) for first, *_ in candidates)
    likeliest = (max(each, key=lambda file: votes[file.path.parent, file.set_name.casefold()]) for each in candidates)
    files = [file for file in likeliest if file.role]
    # A preview has its set's name, and the preview "rusty_metal" would pass for a map of the set "rusty".
    set_names = {file.set_name.casefold() for file in files}
    set_names |= {re.sub(rf"{_RESOLUTION}{_SEPARATOR}(jpg|png)$", "", name) for name in set_names}
    groups: dict[tuple[Path, str], list[TextureFile]] = defaultdict(list)
    for file in files:
        if unicodedata.normalize("NFC", file.path.stem).casefold() not in set_names:
            groups[file.path.parent, _label(file).casefold()].append(file)
    repeats_names = len({label for _, label in groups}) < len(groups)
    return [
        TextureSet(f"{folder.name}/{_label(members[0])}" if repeats_names else _label(members[0]), members)
        for (folder, _), members in sorted(groups.items())
    ]


def _label(file: TextureFile) -> str:
    return "_".join(filter(None, (file.set_name or file.path.parent.name, file.resolution)))


def choose_set(sets: list[TextureSet], wanted: str | None, where: Path) -> TextureSet:
    if not sets:
        raise AxiomError(
            f"No picture in {where} is named like a texture map, such as wood_diff.jpg or Wood_Roughness.png. "
            "Give each file by its role instead."
        )
    part = unicodedata.normalize("NFC", wanted or "").casefold()
    fitting = [entry for entry in sets if entry.name.casefold() == part]
    if not fitting:
        fitting = [entry for entry in sets if part in entry.name.casefold()]
    if len(fitting) != 1:
        names = ", ".join(repr(entry.name) for entry in (fitting or sets)[:20])
        raise AxiomError(f"Which texture set in {where} is meant? Give set_name, one of: {names}.")
    if len({file.tile for file in fitting[0].files if file.tile}) > 1:
        raise AxiomError(f"{fitting[0].name!r} is split into UDIM tiles, which this cannot join.")
    return fitting[0]
