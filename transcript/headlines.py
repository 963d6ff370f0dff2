"""A step in one line, such as "Bevelled 12 edges of Cube".

The line is made of the step's deeds. A deed has `words` from data/step_words.toml, and what fills them: `names`, of
which `more` were left out, `what` and `count`.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator

from ..core.names import stem
from ..core.report import Json, summarize
from .step_words import argument_words, row_for

Translate = Callable[[str], str]
_MOST_DEEDS, _MOST_NAMES = 3, 3
_VERBS = {"added": "added {names}", "removed": "removed {names}", "modified": "changed {names}"}
_FAILURES = {"error": "failed", "blocked": "refused", "timeout": "too slow"}
_ONE_OR_MANY = re.compile(r"\[([^|\]]*)\|([^\]]*)\]")


def headlines(step: Json, translate: Translate = str) -> Iterator[str]:
    """Yields the line, and then ever shorter forms for a narrow panel."""
    if step["status"] == "blocked" and "newer_edit" in step["audit"]["rules_hit"]:
        yield translate("Held back to keep your edit")  # The report's hint is written for the model.
        return
    if step["status"] != "ok":
        causes = (summarize(step), translate(_FAILURES[step["status"]]))
        suffix = translate(" (taken back)") if step["rolled_back"] else ""
        yield from (_capitalized(cause + suffix) for cause in causes)
        yield _capitalized(causes[1])
        return
    deeds, last = step.get("deeds") or _plain_deeds(step), ""
    for shown, named in ((_MOST_DEEDS, _MOST_NAMES), (2, 1), (1, _MOST_NAMES), (1, 1), (1, 0)):
        parts = [_said(deed, translate, named) for deed in deeds[:shown]]
        if len(deeds) > shown:
            parts.append("\N{HORIZONTAL ELLIPSIS}")
        line = _capitalized("; ".join(parts))
        if not last or len(line) < len(last):
            yield translate("Only tried: {}").format(line) if step["audit"].get("dry_run") else line
            last = line


def _plain_deeds(step: Json) -> list[Json]:
    """For a step that has none of its own, such as one that an older version stored."""
    changes = step["changes"]
    deeds = [
        # Objects are more telling than their data, whose labels look like "Mesh: Leg".
        {"words": words, "names": [name for name in names if ": " not in name] or names}
        | ({"more": more, "names": names} if (more := changes.get("omitted", {}).get(key)) else {})
        for key, words in _VERBS.items()
        if (names := changes[key])
    ]
    if deeds:
        return deeds
    arguments = step["args"] if isinstance(step.get("args"), dict) else {}
    if (row := row_for(step["tool"], arguments)) and "needs" not in row:
        return [{"words": row["words"], "what": argument_words(row, arguments)}]
    is_idle = any(finding["code"] == "nothing_changed" for finding in step["findings"])
    return [{"words": "changed nothing" if is_idle else "ran a script" if "code" in arguments else "done"}]


def _said(deed: Json, translate: Translate, named: int) -> str:
    names, what = deed.get("names", []), deed.get("what", [])
    count = deed.get("count") or len(what or names)
    words = translate(deed["words"])
    if "[" in words:
        words = _ONE_OR_MANY.sub(r"\1" if count == 1 else r"\2", words)
    if what and what[0].startswith(tuple("AEIO")):
        words = words.replace(" a {what}", " an {what}")
    if deed.get("is_blenders"):
        what = [translate(word) for word in what]
    listed = grouped(names, translate, named, deed.get("more", 0))
    return words.format(names=listed, what=grouped(what, translate, named or 1), count=f"{count:,}")


def grouped(names: list[str], translate: Translate, named: int, more: int = 0) -> str:
    """Lists up to `named` names, with Leg and Leg.001 counted together. 0 gives a count."""
    if len(names) < 2:
        return "".join(names)
    if more or not named:
        return translate("{:,} things").format(len(names) + more)
    stems = list(map(stem, names))
    counts = Counter(stems)
    shown = [
        f"{count} \N{MULTIPLICATION SIGN} {name}" if count > 1 else names[stems.index(name)]
        for name, count in list(counts.items())[:named]
    ]
    listed = ", ".join(shown)
    if rest := sum(list(counts.values())[named:]):
        return listed + translate(" and {} more").format(rest)
    return listed


def _capitalized(text: str) -> str:
    return text[:1].upper() + text[1:]
