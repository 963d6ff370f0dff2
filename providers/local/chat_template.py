"""Gives Ollama the chat format that a model from Hugging Face was trained on.

A repository has its format as a Jinja template, and Ollama wants a Go template. The two languages are too far apart to
translate, so the Jinja template is run on made-up conversations, and the text that it puts between their parts is kept.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from itertools import takewhile
from typing import Any, NoReturn

import jinja2
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ...core.report import Json
from ...prompts import read_prompt

_Render = Callable[[list[Json], list[Json] | None], str]
_SYSTEM, _USER, _REPLY, _NEXT = "axiomsystem", "axiomuser", "axiomreply", "axiomnext"
_NAMES, _RESULTS = ("axiomcalla", "axiomcallb"), ("axiomresulta", "axiomresultb")
# Such a model has seldom seen a result, and repeats it unless it is told what to do.
_AFTER_RESULT = "If its status is ok and the request is done, say so in one sentence. Otherwise make the next call."
_ARGUMENTS = {"axiomkey": "axiomvalue"}
_SCHEMA = {"type": "object", "properties": {"axiomkey": {"type": "string", "description": "axiom"}}}
_TOOLS = [{"type": "function", "function": {"name": n, "description": "axiom", "parameters": _SCHEMA}} for n in _NAMES]
# A template is a stranger's program, which can fail in any of these ways. A part that it left out is a ValueError.
_FAILURES = (jinja2.TemplateError, ValueError, TypeError, LookupError, ArithmeticError, RecursionError)


def go_template(jinja: str, end_token: str, *, calls_in_tags: bool = False) -> str | None:
    """None if the template cannot be run. The result has tools if the template writes them and its calls as JSON.

    `calls_in_tags` is for a model that learnt to call tools in <tool_call> tags, though its template has no tools.
    """
    with suppress(*_FAILURES):
        render = _renderer(jinja, end_token)
        for with_tools in (render, _with_tags(render))[: 1 + calls_in_tags]:
            with suppress(*_FAILURES):
                return _conversation(with_tools, _head_with_tools(with_tools), _call_joints(with_tools))
        return _conversation(render, _head(render, None), None)
    return None


def _renderer(jinja: str, end_token: str) -> _Render:
    def refuse(message: str) -> NoReturn:
        raise jinja2.TemplateError(message)

    environment = ImmutableSandboxedEnvironment(
        trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
    )
    environment.filters["tojson"] = lambda value, *_, **__: json.dumps(value)
    # These tags only mark the text to train on. Ollama adds the opening token itself.
    template = environment.from_string(re.sub(r"(\{%-?\s*(?:end)?)generation\b", r"\1with", jinja))
    names = {
        "bos_token": "",
        "eos_token": end_token,
        "raise_exception": refuse,
        "strftime_now": datetime.now().strftime,
    }
    return lambda messages, tools: template.render(messages=messages, tools=tools, add_generation_prompt=True, **names)


def _with_tags(render: _Render) -> _Render:
    def render_as_text(messages: list[Json], tools: list[Json] | None) -> str:
        plain = []
        for message in messages:
            role, content = message["role"], message["content"]
            if role == "system" and tools:
                content += "\n\n" + read_prompt("tagged_calls.md").strip().replace("TOOLS", json.dumps(tools))
            elif calls := message.get("tool_calls"):
                content = f"<tool_call>{json.dumps([call['function'] for call in calls])}</tool_call>"
            elif role == "tool":
                role, content = "user", f"The tool's result: {content}\n\n{_AFTER_RESULT}"
            plain.append(_said(role, content))
        return render(plain, None)

    return render_as_text


def _said(role: str, content: str, **more: Any) -> Json:
    return {"role": role, "content": content, **more}


def _between(text: str, first: str, second: str | None = None) -> str:
    start = text.rindex(first) + len(first)
    return text[start : text.index(second, start) if second else None]


def _literal(text: str) -> str:
    """The text as part of a Go template, in which two braces would open an action."""
    return re.sub(r"\{(?=\{|\Z)", '{{ "{" }}', text)


def _head(render: _Render, tools: list[Json] | None) -> str:
    """All that comes before the first words of the user."""
    with suppress(*_FAILURES):
        text = render([_said("system", _SYSTEM), _said("user", _USER)], tools)
        before, after = text[: text.index(_USER)].split(_SYSTEM)
        return _literal(before) + "{{ .System }}" + _literal(after)
    # The format has no place for a system prompt, so it opens the user's message.
    text = render([_said("user", _USER)], tools)
    return _literal(text[: text.index(_USER)]) + "{{ .System }}\n\n"


def _head_with_tools(render: _Render) -> str:
    head = _head(render, _TOOLS)
    for key, action in ((None, "{{ json $tool }}"), ("function", "{{ json $tool.Function }}")):
        first, second = (json.dumps(tool[key] if key else tool) for tool in _TOOLS)
        if first in head:
            joint = _between(head, first, second)
            each = "{{ range $n, $tool := .Tools }}{{ if $n }}" + joint + "{{ end }}" + action + "{{ end }}"
            with_tools = head.replace(first + joint + second, each)
            return "{{ if .Tools }}" + with_tools + "{{ else }}" + _head(render, None) + "{{ end }}"
    raise ValueError("The template does not write its tools as JSON.")


def _call_joints(render: _Render) -> dict[str, str]:
    """The text before, within and after calls and their results."""

    def exchange(count: int, *later: Json) -> str:
        ids = [f"call0000{number}" for number in range(count)]
        calls = [
            {"id": id_, "type": "function", "function": {"name": name, "arguments": _ARGUMENTS}}
            for id_, name in zip(ids, _NAMES, strict=False)
        ]
        results = [_said("tool", result, tool_call_id=id_) for id_, result in zip(ids, _RESULTS, strict=False)]
        text = render([_said("user", _USER), _said("assistant", "", tool_calls=calls), *results, *later], None)
        return re.sub(r'"(axiomresult.)"', r"\1", text)  # A result is JSON already, so it needs no quoting.

    arguments, one = json.dumps(_ARGUMENTS), exchange(1)
    joints = {
        "user call": _between(one, _USER, _NAMES[0]),
        "name arguments": _between(one, _NAMES[0], arguments),
        "call tool": _between(one, arguments, _RESULTS[0]),
        "tool end": _between(one, _RESULTS[0]),
        "tool assistant": _between(exchange(1, _said("assistant", _REPLY), _said("user", _NEXT)), _RESULTS[0], _REPLY),
        "tool tool": "\n",
    }
    with suppress(*_FAILURES):  # Some formats have one call to a reply.
        two = exchange(2)
        joints["call call"] = _between(two, _NAMES[0], _NAMES[1]).partition(arguments)[2]
        joints["tool tool"] = _between(two, _RESULTS[0], _RESULTS[1])
    return joints


def _conversation(render: _Render, head: str, calls: dict[str, str] | None) -> str:
    """Each message is preceded by the text that the format has between the last message's role and its own."""
    text = render([_said("user", _USER), _said("assistant", _REPLY), _said("user", _NEXT)], None)
    joints = {
        "user assistant": _between(text, _USER, _REPLY),
        "assistant user": _between(text, _REPLY, _NEXT),
        "user end": _between(text, _NEXT),
    }
    body = "{{ .Content }}"
    if calls:
        joints |= {pair: calls[pair] for pair in ("call tool", "tool tool", "tool assistant", "tool end")}
        # Ollama looks for this opening in a reply to find its calls.
        pairs = zip(calls["user call"], joints["user assistant"], strict=False)
        opening = calls["user call"][len(list(takewhile(lambda pair: pair[0] == pair[1], pairs))) :]
        joint, naming = calls.get("call call", "}\n" + opening), _literal(calls["name arguments"])
        body += (
            "{{ if .ToolCalls }}" + _literal(opening) + "{{ range $n, $call := .ToolCalls }}"
            "{{ if $n }}" + _literal(joint) + "{{ end }}"
            "{{ $call.Function.Name }}" + naming + "{{ $call.Function.Arguments }}"
            '{{ end }}{{ $last = "call" }}{{ end }}'
        )

    def joint_before(role: str) -> str:
        cases = ('{{ if eq $pair "' + pair + '" }}' + _literal(text) + "{{ end }}" for pair, text in joints.items())
        return '{{ $pair := print $last " " ' + role + " }}" + "".join(cases)

    return (
        head + '{{ $last := "" }}{{ range .Messages }}{{ if ne .Role "system" }}'
        + joint_before(".Role") + "{{ $last = .Role }}" + body + "{{ end }}{{ end }}"
        + joint_before('"end"')
    )  # fmt: skip
