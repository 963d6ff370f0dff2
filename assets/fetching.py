"""The worker's side of the asset tools."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..core.errors import AxiomError
from ..core.network import OFFLINE_ADVICE
from ..core.report import Json
from ..providers.http import use_network
from . import local, packages, poly_haven, sketchfab, store
from .store import OnProgress
from .web import Refused

_SOURCES: dict[str, Any] = {"POLYHAVEN": poly_haven, "SKETCHFAB": sketchfab}


@contextmanager
def _reaching(source: str, choice: Json, asset_id: str = "") -> Iterator[Any]:
    """`choice` has the user's network settings."""
    name = _SOURCES[source].service.name
    if not choice["online"]:
        raise AxiomError(f"Blender's online access is off, so Axiom cannot reach {name}. {OFFLINE_ADVICE}")
    use_network(choice["proxy"], choice["certificate_file"])
    try:
        yield _SOURCES[source]
    except Refused as refusal:
        if refusal.status == 404 and asset_id:
            raise AxiomError(f"{name} has no asset {asset_id!r}, or lacks a file of it. Use search_assets.") from None
        raise
    except (LookupError, TypeError, ValueError, AttributeError):  # Their texts could quote a signed link.
        raise AxiomError(f"{name}'s answer is not in the form that Axiom knows. A newer Axiom may read it.") from None


async def search(source: str, choice: Json, library: str, on_progress: OnProgress, **terms: Any) -> Json:
    if source == "LOCAL":
        return await asyncio.to_thread(local.search, Path(library), **terms)
    with _reaching(source, choice) as site:
        return dict(await site.search(on_progress=on_progress, **terms))


async def describe(source: str, choice: Json, asset_id: str, on_progress: OnProgress) -> Json:
    with _reaching(source, choice, asset_id) as site:
        asset = await site.describe(site.service.checked_id(asset_id), on_progress)
        return dict(asset | await site.details(asset, on_progress))


async def download(
    source: str, choice: Json, asset_id: str, resolution: str, limit: float, on_progress: OnProgress
) -> Json:
    site = _SOURCES[source]
    parts = (source.lower(), site.service.checked_id(asset_id), *[resolution] * site.HAS_RESOLUTIONS)
    target, cached = await store.find("-".join(parts))
    if not (asset := cached):
        with _reaching(source, choice, asset_id):
            asset = await site.describe(asset_id, on_progress)
            async with store.building(target, asset) as scratch:
                await site.fetch(asset, resolution, scratch, limit, on_progress)
    size = sum(path.stat().st_size for path in packages.list_files(target))
    return {**asset, "path": str(target), "mb": round(size / 1e6, 2), "from_cache": bool(cached)}
