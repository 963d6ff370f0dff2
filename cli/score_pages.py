"""The results of `axiom eval` for people: a table for the terminal, and a page with a render of each run."""

import json
from html import escape
from string import Template
from urllib.parse import quote

from ..core.home import PACKAGE_ROOT
from ..core.report import Json
from ..core.usage import dollars
from ..storage.scores import Results, Run

_HEADINGS = ("", "Runs", "Ran", "Right", "Damage", "Replies", "Steps", "Tokens", "Cost", "Time", "Median a step")
_CONTROL_NOTE = (
    "Axiom's reader of commands did this work, and the model only chose among its readings. "
    '"With no model" is the same requests with the first reading taken each time. Only the difference is the model\'s.'
)


def _share(share: Json) -> str:
    return f"{share['rate']:.0%} ({share['interval'][0]:.0%} to {share['interval'][1]:.0%})"


def _row(name: str, score: Json) -> tuple[str, ...]:
    return (
        name.replace("_", " "),
        str(score["runs"]),
        _share(score["ran"]),
        _share(score["right"]),
        str(score["collateral_damage"]),
        "unknown" if score["replies"] is None else str(score["replies"]),
        str(score["steps"]),
        f"{score['tokens']:,}" if score["tokens"] or not score["replies"] else "unknown",
        "unknown" if score["cost_usd"] is None else dollars(score["cost_usd"]),
        f"{score['seconds']:,.0f} s",
        f"{score['median_seconds_a_step']:.1f} s",
    )


def _rows(scores: Json) -> list[tuple[str, ...]]:
    """Returns a row for each score, followed by a row for its control if it has one."""
    rows = []
    for name, score in scores.items():
        rows.append(_row(name, score))
        if control := score["control"]:
            cells = ("  with no model", str(control["runs"]), _share(control["ran"]), _share(control["right"]))
            rows.append(cells + ("",) * (len(_HEADINGS) - len(cells)))
    return rows


def as_table(summary: Json) -> str:
    rows = [_HEADINGS, *_rows(summary["by_group"] | {"all": summary["all"]})]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
    if summary["all"]["control"]:
        lines.append(_CONTROL_NOTE)
    return "\n".join(lines)


def describe_run(run: Run) -> str:
    text = f"{run.verdict}, in {run.seconds:.1f} s"
    if run.control:
        text += f" ({'right' if run.control['right'] else 'not right'} with no model)"
    return text


def _tally(score: Json) -> str:
    text = f"{score['right']['count']} of {score['runs']}"
    if control := score["control"]:
        text += f" ({control['right']['count']} of {control['runs']} with no model)"
    return text


def _table(scores: Json) -> str:
    def line(cells: tuple[str, ...], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return "<table>" + line(_HEADINGS, "th") + "".join(line(row, "td") for row in _rows(scores)) + "</table>"


def _card(run: Run) -> str:
    steps = "\n".join(
        f"[{step['status']}] {step['tool']} {step['args'].get('code') or json.dumps(step['args'], ensure_ascii=False)}"
        for step in run.steps
    )
    picture = f'<img loading="lazy" alt="The scene afterwards" src="{quote(run.picture)}">' if run.picture else ""
    return (
        f'<article class="{"right" if run.right else "wrong"}">{picture}<h4>{describe_run(run)}</h4>'
        f"<blockquote>{escape(run.prompt)}</blockquote><p>{escape(run.fault)} {escape(run.message)}</p>"
        f"<details><summary>Steps and reply</summary><pre>{escape(steps)}\n\n{escape(run.answer)}</pre></details>"
        "</article>"
    )


def as_page(results: Results) -> str:
    summary = results.summary()
    tables = {"Kinds of task": summary["by_group"] | {"all": summary["all"]}}
    others = {"Domains": summary["by_domain"], "Languages": summary["by_language"]}
    tables |= {title: scores for title, scores in others.items() if len(scores) > 1}
    cards: dict[str, list[str]] = {name: [] for name in summary["by_task"]}
    for run in results.runs:
        cards[run.task].append(_card(run))
    page = Template((PACKAGE_ROOT / "data/eval_page.html").read_text(encoding="utf-8"))
    return page.substitute(
        model=escape(results.setup["model"]),
        setup=escape("; ".join(f"{name}: {value}" for name, value in results.setup.items() if value).replace("_", " ")),
        control=escape(_CONTROL_NOTE) if summary["all"]["control"] else "",
        tables="\n".join(f"<h2>{title}</h2>{_table(scores)}" for title, scores in tables.items()),
        runs="\n".join(
            f"<h3>{escape(name)}: {_tally(score)}</h3><section>{''.join(cards[name])}</section>"
            for name, score in summary["by_task"].items()
        ),
    )
