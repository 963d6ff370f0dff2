"""Gives a part with any number of long lists a page at a time."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from ....core.report import Json
from ....safety.truncation import cut_to, size_of

# Half of a model's limit for a result, which leaves room for the part's other fields.
_PAGE_BYTES = 12_000
FEW = 8


@dataclass(frozen=True)
class Rows:
    """A list of any length. Only the items on the page are described."""

    items: Sequence[Any]
    describe: Callable[[Any], Any] = lambda item: item


# Fields that are either `Rows` or small.
Part = dict[str, Any]


def page_of(part: Part, offset: int, limit: int | None = None) -> Json:
    """`offset` counts through all of the part's lists, one after the other."""
    lists = {key: value for key, value in part.items() if isinstance(value, Rows)}
    page: Json = part | {key: [] for key in lists}
    total, end, used, start = sum(len(rows.items) for rows in lists.values()), offset, 0, 0
    for key, rows in lists.items():
        while 0 <= end - start < len(rows.items) and end - offset != limit and used <= _PAGE_BYTES:
            row = cut_to(rows.describe(rows.items[end - start]), _PAGE_BYTES - 2)
            if (used := used + size_of(row) + 2) <= _PAGE_BYTES:
                page[key].append(row)
                end += 1
        start += len(rows.items)
    if offset or end < total:
        page["counts"] = {key: len(rows.items) for key, rows in lists.items()}
    if end < total:
        page |= {"next_offset": end, "more": f"{total - end:,} more. Call again with offset={end}."}
    return page


def few(items: Iterable[Any], describe: Callable[[Any], Any] = lambda item: item, limit: int = FEW) -> list[Any]:
    """The start of a list, ending with the number left out."""
    listed = list(items)
    shown = list(map(describe, listed[:limit]))
    return [*shown, f"... and {len(listed) - limit} more"] if len(listed) > limit else shown


def few_fields(pairs: Sequence[tuple[str, Any]], describe: Callable[[Any], Any] = lambda value: value) -> Json:
    shown = {key: describe(value) for key, value in pairs[:FEW]}
    return shown | {"...": f"{len(pairs) - FEW} more"} if len(pairs) > FEW else shown


def named(items: Iterable[Any], name_part: str) -> tuple[list[Any], Any]:
    """The items whose name has this part, and the one to give in full: that of exactly this name, or the only one."""
    found = [item for item in items if name_part.casefold() in item.name.casefold()]
    if exact := next((item for item in found if item.name == name_part), None):
        return [exact, *(item for item in found if item != exact)], exact
    return found, found[0] if name_part and len(found) == 1 else None
