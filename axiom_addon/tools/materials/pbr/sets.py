"""Gathering a material's maps, from a folder or one by one, and checking that they fit together."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal

from .....assets.packages import list_files
from .....core.errors import AxiomError
from .....core.report import Json
from .....core.texture_sets import IMAGE_SUFFIXES, TextureFile, choose_set, find_sets, recognise
from ....execution.registry import note, tool
from ....inspection.scratch import scratch_data
from ...common.paths import file_or_folder_to_read, file_to_read
from ..images import MAX_IMAGE_BYTES

ROLES = ("base_color", "roughness", "glossiness", "metallic", "normal", "height", "ao", "opacity", "emission")
COLOR_ROLES = ("base_color", "emission")
_LAYOUTS = {
    "ORM": ("ao", "roughness", "metallic"),
    "ARM": ("ao", "roughness", "metallic"),
    "RMA": ("roughness", "metallic", "ao"),
    "MRA": ("metallic", "roughness", "ao"),
}
_CHANNEL_WORDS = {"occlusion": "ao", "smoothness": "glossiness", "alpha": "opacity", "metalness": "metallic"}
_PACKABLE = ("roughness", "glossiness", "metallic", "height", "ao", "opacity")
_SAMPLED_PIXELS = 16

MapFile = Annotated[str | None, "an image file"]
TextureDir = Annotated[str | None, "a folder of maps, told apart by their names; a map given by itself comes first"]
SetName = Annotated[str | None, "which, if the folder holds several sets"]
Convention = Annotated[
    Literal["OPENGL", "DIRECTX"] | None, "needed unless the normal map's name says it; ask the artist, never guess"
]
PackedLayout = Annotated[
    Literal["ORM", "ARM", "RMA", "MRA"] | dict[str, Any] | None,
    'or named channels, such as {"R": "metallic", "A": "glossiness"}',
]


@dataclass
class Maps:
    # The file for each role. A file that holds several maps is under "packed_map".
    files: dict[str, Path] = field(default_factory=dict)
    # For each role in the packed map, the index of its channel: 0 is red.
    channels: dict[str, int] = field(default_factory=dict)
    convention: str | None = None
    # Questions that the artist must answer before the maps can be used.
    questions: list[str] = field(default_factory=list)

    def describe(self) -> Json:
        described = {role: path.name for role, path in self.files.items() if role != "packed_map"}
        packed = {role: f"{self.files['packed_map'].name} ({'RGBA'[at]})" for role, at in self.channels.items()}
        return {"maps": described | packed} | ({"normal_convention": self.convention} if "normal" in self.files else {})


def gather_maps(arguments: Json) -> Maps:
    """Finds the maps named by the arguments of validate_texture_set or create_pbr_material_from_textures."""
    given = {
        role: recognise(file_to_read(arguments[role], MAX_IMAGE_BYTES))
        for role in (*ROLES, "packed_map")
        if arguments[role] is not None
    }
    convention, layout = arguments["normal_convention"], arguments["packed_layout"]
    found = _in_folder(arguments["texture_dir"], arguments["set_name"], convention)
    if not (files := found | given):
        raise AxiomError(f"Give texture_dir, or at least one of {', '.join(ROLES)} and packed_map.")
    maps = Maps({role: file.path for role, file in files.items()})
    if packed := files.get("packed_map"):
        layout = layout or (packed.mark if packed.role == "packed_map" else None)
        maps.channels = _channels(layout) if layout else {}
        if not layout and ("packed_map" in given or not files.keys() & {"roughness", "glossiness"}):
            maps.questions.append(f"What do the channels of {packed.path.name} hold? Give packed_layout.")
    elif layout:
        raise AxiomError("packed_layout describes a packed_map, and there is none.")
    _resolve_duplicate_roles(maps, set(given))
    if normal := files.get("normal"):
        marked = normal.mark if normal.role == "normal" else ""
        if convention and marked not in ("", convention):
            note(f"The name {normal.path.name} says {marked}, but it was read as {convention}, as asked.")
        maps.convention = convention or marked or None
        if not maps.convention:
            maps.questions.append(
                f"Is {normal.path.name} an OpenGL or a DirectX normal map? Its name does not say, and the wrong one "
                "turns bumps into dents. Give normal_convention: OPENGL or DIRECTX."
            )
    return maps


def _in_folder(given: str | None, set_name: str | None, convention: str | None) -> dict[str, TextureFile]:
    if given is None:
        return {}
    if not (folder := file_or_folder_to_read(given)).is_dir():
        raise AxiomError(f"{folder} is no folder. import_asset_package takes an archive.")
    files = list_files(folder)
    sets = find_sets(files)
    at_the_top = [entry for entry in sets if entry.files[0].path.parent == folder]
    fitting = [entry for entry in at_the_top if (set_name or "").casefold() in entry.name.casefold()]
    chosen = choose_set(fitting or sets, set_name, folder)
    beside = (path for path in files if path.parent == chosen.files[0].path.parent)
    if unknown := [path.name for path in beside if path.suffix.lower() in IMAGE_SUFFIXES and not recognise(path).role]:
        note(f"These were left out, since their names give no role in a material: {', '.join(unknown[:5])}.")
    return chosen.maps(convention)


def _channels(layout: str | Json) -> dict[str, int]:
    named = dict(zip("RGB", _LAYOUTS[layout], strict=True)) if isinstance(layout, str) else layout
    channels: dict[str, int] = {}
    for channel, word in named.items():
        role = _CHANNEL_WORDS.get(str(word).lower(), str(word).lower())
        if str(channel).lower() not in ("r", "g", "b", "a", "red", "green", "blue", "alpha") or role not in _PACKABLE:
            raise AxiomError(f"In packed_layout, each of R, G, B and A can hold one of {', '.join(_PACKABLE)}.")
        if role in channels:
            raise AxiomError(f"packed_layout gives {role} twice.")
        channels[role] = "rgba".index(channel[0].lower())
    return channels


def _resolve_duplicate_roles(maps: Maps, given: set[str]) -> None:
    """Leaves one map for each role. A given map wins over one found in the folder, and two given are refused."""
    claims = [(role, role) for role in maps.files if role in ROLES] + [(role, "packed_map") for role in maps.channels]
    holders: dict[str, str] = {}
    for role, source in sorted(claims, key=lambda claim: claim[1] not in given):
        meaning = "roughness" if role == "glossiness" else role
        if meaning not in holders:
            holders[meaning] = source
        elif source in given:
            raise AxiomError(
                f"{meaning} is given twice: as {holders[meaning]}, and in {source}. Leave one out, or name only the "
                "wanted channels in packed_layout."
            )
        else:
            del (maps.channels if source == "packed_map" else maps.files)[role]
    if not maps.channels:
        maps.files.pop("packed_map", None)


@tool("reads")
def validate_texture_set(
    texture_dir: TextureDir = None,
    set_name: SetName = None,
    base_color: MapFile = None,
    roughness: MapFile = None,
    metallic: MapFile = None,
    normal: MapFile = None,
    height: MapFile = None,
    ao: MapFile = None,
    opacity: MapFile = None,
    emission: MapFile = None,
    glossiness: MapFile = None,
    packed_map: MapFile = None,
    packed_layout: PackedLayout = None,
    normal_convention: Convention = None,
) -> Json:
    """Check a downloaded PBR texture set (ambientCG, Poly Haven, Substance) before using it: which file has which
    role, whether each can be read, their sizes, and what must still be asked. It changes nothing."""
    maps = gather_maps(dict(locals()))
    sizes, problems = {}, []
    for role, path in maps.files.items():
        sizes[path.name], mean = _size_and_mean(path)
        if not mean:
            problems.append(f"{path.name} is damaged, or of a kind that Blender cannot read.")
        elif role == "normal" and (mean[2] < 0.6 or max(mean[:2]) > 0.8):
            problems.append(f"{path.name} is not mostly blue, so it is no tangent-space normal map.")
    if len(distinct := {size for size in sizes.values() if all(size)}) > 1:
        if len({round(width / height, 2) for width, height in distinct}) > 1:
            problems.append("The maps have different shapes, so they may not belong together.")
        else:
            note("The maps differ in resolution, which does no harm.")
    if "base_color" not in maps.files:
        note("It has no colour map.")
    verdict = {"is_ready": not (problems or maps.questions), "problems": problems, "questions": maps.questions}
    return maps.describe() | {"pixels": {name: list(size) for name, size in sizes.items()}} | verdict


def _size_and_mean(path: Path) -> tuple[tuple[int, int], list[float]]:
    """An image file's size and mean stored RGB, or no mean if it is unreadable. The open .blend is not touched."""
    with scratch_data() as scratch:
        try:
            image = scratch.images.load(str(path))
        except RuntimeError:
            return (0, 0), []
        image.colorspace_settings.is_data = True
        if not all(size := (image.size[0], image.size[1])):
            return size, []
        image.scale(_SAMPLED_PIXELS, _SAMPLED_PIXELS)
        values = image.pixels[:]
        return size, [sum(values[part :: image.channels]) / _SAMPLED_PIXELS**2 for part in range(3)]
