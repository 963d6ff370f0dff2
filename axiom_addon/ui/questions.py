"""Draws a question that waits for the user's yes. In Review mode it shows what the step would do."""

from typing import Any

import bpy

from ...core.report import Json
from ...transcript.entries import in_plain_words
from .pictures import draw_picture
from .widgets import Pane, as_lines, button, translated

_PICTURE_UNITS = 10


def window_manager_properties() -> dict[str, Any]:
    description = "What the model is told if you press No, such as what to do instead"
    options: Any = {"SKIP_SAVE", "TEXTEDIT_UPDATE"}
    return {"axiom_reply": bpy.props.StringProperty(name="Reply", description=description, options=options)}


def take_reply() -> str:
    manager: Any = bpy.data.window_managers[0]
    reply, manager.axiom_reply = manager.axiom_reply, ""
    return str(reply)


def draw_question(box: Pane, text: str, detail: str, operator: str, agreement: str = "Allow", **terms: Any) -> None:
    """`operator` takes `yes` and the `terms`."""
    box.say(text, "QUESTION")
    box.buttons(button(operator, agreement, yes=True, **terms), button(operator, "No", yes=False, **terms))
    if detail:  # Whole, however long: the user must see all that they allow.
        box.lines(as_lines(detail, is_code=True))


def draw_review(box: Pane, text: str, code: str, preview: Json | None, operator: str, **terms: Any) -> None:
    box.say(text, "QUESTION")
    if preview:
        for line in in_plain_words(preview["changes"], translated) or [translated("No change to the scene was found.")]:
            box.text(line, "DOT", limit=4)
        for warning in preview["warnings"]:
            box.text(warning, "ERROR", limit=6)
    else:
        box.dimmed().say("This step could not be tried on a copy first.")
    box.buttons(
        button(operator, "Allow", yes=True, **terms),
        button(operator, "Allow the Rest", yes=True, to_the_rest=True, **terms),
    )
    row = box.layout.split(factor=0.7, align=True)
    row.prop(bpy.data.window_managers[0], "axiom_reply", text="", placeholder=translated("Instead…"))
    button(operator, "No", yes=False, **terms).draw(row)
    if difference := preview and preview.get("difference"):
        box.lines(as_lines(difference, is_code=True))
    only_texts = preview and all(
        name.startswith("Text: ") for name in (*preview["changes"]["added"], *preview["changes"]["modified"])
    )
    for moment in () if only_texts and difference else ("Before", "After"):
        if preview and (path := preview["picture_files"].get(moment.lower())):
            box.dimmed().say(moment)
            draw_picture(box, path, _PICTURE_UNITS)
    box.lines(as_lines(code, is_code=True))
