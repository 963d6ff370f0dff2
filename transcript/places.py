"""The places in Blender's interface that a request has found, and which of them a reply names."""

from collections.abc import Iterable

from ..core.report import Json
from ..core.serving import TOOL_PREFIX

TOOL = "find_in_interface"


def places_found(step: Json) -> list[Json]:
    """Only from the tool itself. A script could make up a result that looks the same."""
    if step["status"] != "ok":
        return []
    results = [(step["tool"], step["result"])]
    if step["tool"] == "run_batch" and isinstance(calls := step["args"].get("steps"), list):
        names = (call["tool"].removeprefix(TOOL_PREFIX) for call in calls)
        results = list(zip(names, (step["result"] or {}).get("steps", ()), strict=False))
    return [place for tool, result in results if tool == TOOL for place in result.get("places", ())]


def _labels(place: Json) -> list[str]:
    return [label.strip(".\N{HORIZONTAL ELLIPSIS} ").casefold() for label in place["path"].split(" > ")]


def named_in(text: str, places: Iterable[Json]) -> list[Json]:
    """The places whose item stands in the text along with its menu or panel, however the two are joined.

    Where several end alike, as Object > Apply > Scale and Pose > Apply > Scale do, the best named one counts.
    """
    text = text.casefold()
    best: dict[str, tuple[int, Json]] = {}
    for place in places:
        *way, item = _labels(place)
        if item in text and (not way or way[-1] in text.replace(item, "", 1)):
            missing = sum(label not in text for label in way)
            if item not in best or missing < best[item][0]:
                best[item] = (missing, place)
    return [place for _, place in best.values()]
