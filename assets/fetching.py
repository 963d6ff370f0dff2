"""The worker's side of the asset tools."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from ..core.errors import AxiomError
from ..core.network import OFFLINE_ADVICE
from ..core.report import Json
from ..providers.http import use_network
from . import local, packages, poly_haven, sketchfab, store
from .store import OnProgress
from .web import HttpError, Service


class _Source(Protocol):
    """What the module of an asset service provides."""

    service: Service
    HAS_RESOLUTIONS: bool

    async def search(
        self, query: str, asset_type: str | None, limit: int, cursor: str | None, on_progress: OnProgress
    ) -> Json: ...

    async def describe(self, asset_id: str, on_progress: OnProgress) -> Json: ...

    async def details(self, asset: Json, on_progress: OnProgress) -> Json: ...

    async def fetch(self, asset: Json, resolution: str, root: Path, limit: float, on_progress: OnProgress) -> None: ...


_SOURCES: dict[str, _Source] = {"POLYHAVEN": poly_haven, "SKETCHFAB": sketchfab}


@contextmanager
def _connected(source: str, choice: Json, asset_id: str = "") -> Iterator[_Source]:
    """Applies the user's network settings from `choice`, and turns the service's failures into plain errors."""
    name = _SOURCES[source].service.name
    if not choice["online"]:
        raise AxiomError(f"Blender's online access is off, so Axiom cannot reach {name}. {OFFLINE_ADVICE}")
    use_network(choice["proxy"], choice["certificate_file"])
    try:
        yield _SOURCES[source]
    except HttpError as error:
        if error.status == 404 and asset_id:
            raise AxiomError(f"{name} has no asset {asset_id!r}, or lacks a file of it. Use search_assets.") from None
        raise
    except (LookupError, TypeError, ValueError, AttributeError):  # Their texts could quote a signed link.
        raise AxiomError(f"{name}'s answer is not in the form that Axiom knows. A newer Axiom may read it.") from None


async def search(source: str, choice: Json, library: str, on_progress: OnProgress, **criteria: Any) -> Json:
    if source == "LOCAL":
        return await asyncio.to_thread(local.search, Path(library), **criteria)
    with _connected(source, choice) as site:
        return await site.search(on_progress=on_progress, **criteria)


async def describe(source: str, choice: Json, asset_id: str, on_progress: OnProgress) -> Json:
    with _connected(source, choice, asset_id) as site:
        asset = await site.describe(site.service.checked_id(asset_id), on_progress)
        return asset | await site.details(asset, on_progress)


async def download(
    source: str, choice: Json, asset_id: str, resolution: str, limit: float, on_progress: OnProgress
) -> Json:
    site = _SOURCES[source]
    parts = [source.lower(), site.service.checked_id(asset_id)]
    if site.HAS_RESOLUTIONS:
        parts.append(resolution)
    target, cached = await store.find("-".join(parts))
    if not (asset := cached):
        with _connected(source, choice, asset_id):
            asset = await site.describe(asset_id, on_progress)
            async with store.building(target, asset) as scratch:
                await site.fetch(asset, resolution, scratch, limit, on_progress)
    size = sum(path.stat().st_size for path in packages.list_files(target))
    return {**asset, "path": str(target), "mb": round(size / 1e6, 2), "from_cache": bool(cached)}
