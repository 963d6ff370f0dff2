"""Assets' credits. Each is stored on the asset's own objects, material or world, so that it goes wherever they do."""

from collections.abc import Iterable
from typing import Any

import bpy

from ...core.report import Json

_PROPERTY = "axiom_asset"
_FORMAT_VERSION = 1
_FIELDS = ("name", "source", "author", "license", "url")


def give_credit(items: Iterable[Any], asset: Json) -> Json:
    credit = {field: str(asset.get(field) or "") for field in _FIELDS}
    for item in items:
        item[_PROPERTY] = {"version": _FORMAT_VERSION, **credit}
    return credit


def credits_in_file() -> list[Json]:
    owners: list[Any] = [*bpy.data.objects, *bpy.data.materials, *bpy.data.worlds]
    stored = (credit for owner in owners if hasattr(credit := owner.get(_PROPERTY), "get") and owner.users)
    distinct = dict.fromkeys(tuple(str(credit.get(field, "")) for field in _FIELDS) for credit in stored)
    return [dict(zip(_FIELDS, values, strict=True)) for values in distinct]
