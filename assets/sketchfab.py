"""Sketchfab: models, each under its own licence. Searching is open, and downloading takes the user's token."""

import asyncio
from pathlib import Path

from ..core.errors import AxiomError
from ..core.report import Json
from ..providers import keys
from . import packages
from .store import OnProgress, unpack
from .web import HttpError, RemoteFile, Service

service = Service("Sketchfab", "AXIOM_SKETCHFAB_URL", "https://api.sketchfab.com")
HAS_RESOLUTIONS = False
_MAX_LINKS = 2
_EXPIRED_STATUSES = (400, 403, 410)
_TOKEN_ADVICE = (
    "Copy the API token from sketchfab.com/settings/password into Axiom's preferences under Assets, "
    "or set SKETCHFAB_API_KEY."
)


def _summary(model: Json) -> Json:
    user, licence = model.get("user") or {}, model.get("license") or {}
    return {
        "source": service.name,
        "asset_id": model["uid"],
        "name": model["name"],
        "type": "MODEL",
        "author": user.get("displayName") or user.get("username") or packages.UNKNOWN,
        "license": licence.get("label") or packages.UNKNOWN,
        "url": f"https://sketchfab.com/models/{model['uid']}",
        "faces": model.get("faceCount"),
        "is_downloadable": bool(model.get("isDownloadable")),
        **({"license_terms": licence["requirements"]} if licence.get("requirements") else {}),
    }


async def search(query: str, asset_type: str | None, limit: int, cursor: str | None, on_progress: OnProgress) -> Json:
    if asset_type not in (None, "MODEL"):
        raise AxiomError("Sketchfab has only models. Poly Haven has textures and HDRIs.")
    parameters = {"type": "models", "downloadable": "true", "q": query, "count": limit}
    if cursor:
        parameters["cursor"] = cursor
    page = await service.get("/v3/search", on_progress, parameters)
    following = page["cursors"]["next"]
    return {"assets": list(map(_summary, page["results"][:limit])), "next_cursor": following and str(following)}


async def describe(asset_id: str, on_progress: OnProgress) -> Json:
    return _summary(await service.get(f"/v3/models/{asset_id}", on_progress))


async def details(asset: Json, on_progress: OnProgress) -> Json:
    return {"has_token": bool(await _token())}


async def _token() -> str:
    return (await asyncio.to_thread(keys.find_key, "sketchfab")).secret


def _not_offered(asset: Json) -> AxiomError:
    return AxiomError(f"The author of {asset['name']} does not offer it for download.")


async def _fresh_link(asset: Json, limit: float, on_progress: OnProgress) -> RemoteFile:
    """Asks for a download link. Links are signed and expire in a few minutes, so none is stored."""
    if not (token := await _token()):
        raise AxiomError(f"Downloading from Sketchfab needs your API token. {_TOKEN_ADVICE}")
    try:
        link = (await service.get(f"/v3/models/{asset['asset_id']}/download", on_progress, token=token))["gltf"]
    except HttpError as error:
        if error.status == 401:
            keys.clear_cache()
            raise AxiomError(f"Sketchfab refused the API token. {_TOKEN_ADVICE}") from None
        if error.status == 400:
            raise _not_offered(asset) from None
        if error.status == 403:
            raise AxiomError(f"This Sketchfab account may not download {asset['name']}.") from None
        raise
    if link["size"] > limit:
        raise packages.too_large(asset["name"], link["size"], limit)
    return RemoteFile(link["url"], link["size"])


async def fetch(asset: Json, resolution: str, root: Path, limit: float, on_progress: OnProgress) -> None:
    """Downloads and unpacks a model. Sketchfab publishes no checksum, so only the zip's own CRCs are checked."""
    if not asset["is_downloadable"]:
        raise _not_offered(asset)
    archive, activity = root / ".archive.zip", f"Downloading {asset['name']} from {service.name}"
    for _ in range(_MAX_LINKS):
        link = await _fresh_link(asset, limit, on_progress)
        try:
            await service.download({archive: link}, activity, on_progress)
            break
        except HttpError as error:
            if error.status not in _EXPIRED_STATUSES:
                raise
    else:
        raise AxiomError(f"Sketchfab's link to {asset['name']} expired or was refused. Try again later.")
    await unpack(archive, root, limit, on_progress)
    archive.unlink()
