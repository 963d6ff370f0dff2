"""Ready-made models, textures and HDRIs. The worker fetches and checks them."""

from pathlib import Path
from typing import Annotated, Any, Literal

import bpy

from ...core.errors import AxiomError
from ...core.report import Json
from ...core.services import Services
from ...core.settings import load_settings
from ...core.wire import ModelChoice
from ...safety.workload import estimate_of
from ..execution.call import current_call
from ..execution.own_steps import changing
from ..execution.phases import Waiting
from ..execution.registry import note, tool
from ..execution.schema import Between, check
from ..inspection.credits import give_credit
from ..worker_link.connection import worker
from ..worker_link.worker_task import WorkerTask
from .common.arguments import Vector3
from .common.paths import PathArgument, file_or_folder_to_read
from .files.importing import import_model
from .materials.pbr.mapping import TextureSize
from .materials.pbr.materials import create_pbr_material_from_textures
from .materials.pbr.sets import Convention
from .render.cinematic.worlds import load_hdri

Source = Literal["POLYHAVEN", "POLY_HAVEN", "SKETCHFAB", "LOCAL"]
AssetId = Annotated[str, "from search_assets"]
Limit = Annotated[float, "also bounds what it depends on, and its unpacked size", Between(0.001, 20_000)]
Item = Annotated[str | None, "which, if a local package holds several assets"]
_DEFAULT_LIMIT_MB = 500
_MAX_QUERY_CHARACTERS = 200


def _network_settings() -> Json:
    """The fields of the user's `ModelChoice`, which has the proxy and says whether this call may go online."""
    allowed = current_call().request.permissions.online
    return vars(ModelChoice.of(load_settings(), online=bpy.app.online_access if allowed is None else allowed))


def _source_name(source: str) -> str:
    """POLY_HAVEN is another spelling of POLYHAVEN."""
    return source.replace("_", "")


def _open_package(given: str, item: str | None, limit_mb: float) -> WorkerTask[Json]:
    return worker.ask_later(
        Services.open_package, path=str(file_or_folder_to_read(given)), item=item, max_bytes=limit_mb * 1e6
    )


@tool("reads")
def search_assets(
    query: Annotated[str, "in English; empty lists all"] = "",
    source: Source = "POLYHAVEN",
    asset_type: Literal["MODEL", "TEXTURE", "HDRI"] | None = None,
    library_dir: Annotated[str | None, "a folder on this computer, for the source LOCAL"] = None,
    limit: Annotated[int, Between(1, 24)] = 8,
    cursor: Annotated[str | None, "next_cursor of the page before"] = None,
) -> WorkerTask[Json]:
    """Find ready-made models, PBR textures and HDRIs, with their authors and licences: on Poly Haven (free, CC0), on
    Sketchfab (models), or in a local library folder. Then use download_asset, or for a local one import_asset_package
    with its asset_id as the path, and its item if it has one. Tell the artist the source of what you show them."""
    if len(query) > _MAX_QUERY_CHARACTERS:
        raise AxiomError(f"The query has {len(query):,} characters, and the limit is {_MAX_QUERY_CHARACTERS}.")
    if source == "LOCAL" and not library_dir:
        raise AxiomError("The source LOCAL needs library_dir, the folder to look in.")
    library = file_or_folder_to_read(library_dir) if library_dir else None
    if library and not library.is_dir():
        raise AxiomError(f"{library} is no folder.")
    return worker.ask_later(
        Services.search_assets,
        source="LOCAL" if library else _source_name(source),
        choice=_network_settings(),
        library=str(library),
        query=query,
        kind=asset_type,
        limit=limit,
        cursor=cursor,
    )


@tool("reads")
def get_asset_info(asset_id: AssetId, source: Source = "POLYHAVEN", item: Item = None) -> Waiting[Json]:
    """Read one asset's author, licence, and resolutions with their download sizes, before downloading it."""
    if source != "LOCAL" and not Path(asset_id).is_absolute():
        task = worker.ask_later(
            Services.describe_asset, source=_source_name(source), choice=_network_settings(), asset_id=asset_id
        )
        return dict((yield task))
    package = yield _open_package(asset_id, item, _DEFAULT_LIMIT_MB)
    return {**package["asset"], "type": package["type"], "path": package["path"], "mb": round(package["mb"], 2)}


@tool("writes")
def download_asset(
    asset_id: AssetId,
    source: Literal["POLYHAVEN", "POLY_HAVEN", "SKETCHFAB"] = "POLYHAVEN",
    resolution: Annotated[Literal["1k", "2k", "4k", "8k", "16k"], "of Poly Haven's textures"] = "1k",
    max_download_mb: Limit = _DEFAULT_LIMIT_MB,
) -> WorkerTask[Json]:
    """Download an asset and verify it, or find it in the cache. It does not change the scene: give the `path` that it
    returns to import_asset_package. Sketchfab needs the artist's token in the preferences. Call it alone."""
    return worker.ask_later(
        Services.download_asset,
        source=_source_name(source),
        choice=_network_settings(),
        asset_id=asset_id,
        resolution=resolution,
        max_bytes=max_download_mb * 1e6,
    )


@tool("changes")
def import_asset_package(
    path: Annotated[PathArgument, "from download_asset, or a local folder, .zip, glTF, OBJ or HDRI"],
    object_name: Annotated[str | None, "for a texture set: the object to put it on"] = None,
    item: Item = None,
    location: Annotated[Vector3, "for a model: where its origin goes, in metres"] = (0, 0, 0),
    source_unit_meters: Annotated[float | None, "what 1 in a model means: 0.01 for cm", Between(1e-6, 1e6)] = None,
    texture_size_m: Annotated[TextureSize, "default: the size that the asset states, or else the UV map"] = None,
    normal_convention: Convention = None,
    max_download_mb: Limit = _DEFAULT_LIMIT_MB,
) -> Waiting[Json]:
    """Bring a downloaded or local asset into the scene, with its source, author and licence: a glTF or OBJ model as
    objects, a PBR texture set as a material, or an HDRI as the world. A package that points outside itself, is too
    large or fails its checksum is refused."""
    call = current_call()
    package = yield _open_package(path, item, max_download_mb)
    asset, kind, main = package["asset"], package["type"], package["path"]
    call.budget.spend(estimate_of("import_mb", package["mb"]), package["item"])
    unused = []
    if kind != "MODEL":
        unused += [("location", any(location)), ("source_unit_meters", bool(source_unit_meters))]
    if kind != "TEXTURE":
        unused += [("object_name", bool(object_name)), ("texture_size_m", bool(texture_size_m))]
    if ignored := [name for name, is_given in unused if is_given]:
        note(f"This asset is of the type {kind}, which has no use for {' or '.join(ignored)}.")
    if kind == "MODEL":
        if source_unit_meters is None and main.lower().endswith(".obj"):
            note("OBJ files state no unit, so this was read as metres. If the size is wrong, give source_unit_meters.")
        return {"type": kind} | (yield from import_model(Path(main), source_unit_meters or 1, location, asset=asset))

    def add_asset() -> Json:
        scene: Any = bpy.context.scene
        if kind == "HDRI":
            return load_hdri(main) | {"credit": give_credit([scene.world], asset)}
        made = create_pbr_material_from_textures(
            material_name=asset["name"],
            object_name=object_name,
            texture_dir=main,
            set_name=package["item"].rpartition("/")[2],
            normal_convention=normal_convention,
            texture_size_m=texture_size_m or _stated_size(asset),
        )
        return made | {"credit": give_credit([bpy.data.materials[made["material"]]], asset)}

    with call.request.allowing_paths(Path(main)):
        return {"type": kind, **(yield from changing(add_asset))}


def _stated_size(asset: Json) -> float | None:
    return check(asset["texture_size_m"], TextureSize, "The asset's size") if asset.get("texture_size_m") else None
