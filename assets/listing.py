"""Searches a list of assets that is held in memory."""

import re
import unicodedata
from collections.abc import Iterable

from ..core.errors import AxiomError
from ..core.report import Json


def plain(text: str) -> str:
    """The text in lower case and without accents, for comparing."""
    return "".join(
        letter for letter in unicodedata.normalize("NFKD", text.casefold()) if not unicodedata.combining(letter)
    )


def page_of_matches(entries: Iterable[tuple[Json, Iterable[str]]], query: str, limit: int, cursor: str | None) -> Json:
    """Returns a page of assets, those that match most words first. Each entry is an asset and its keywords."""
    if cursor and not re.fullmatch("[0-9]{1,9}", cursor):
        raise AxiomError("cursor must be the next_cursor of an earlier search with the same source and query.")
    wanted = [word.removesuffix("s") or word for word in re.findall(r"[^\W_]+", plain(query))]
    scored = []
    for asset, other_words in entries:
        name, others = plain(asset["name"]), plain(" ".join(other_words))
        score = (sum(word in name or word in others for word in wanted), sum(word in name for word in wanted))
        if score[0] or not wanted:
            scored.append((score, asset))
    scored.sort(key=lambda entry: entry[0], reverse=True)
    end = (start := int(cursor or 0)) + limit
    page = [asset for _, asset in scored[start:end]]
    return {"assets": page, "total": len(scored), "next_cursor": str(end) if end < len(scored) else None}
