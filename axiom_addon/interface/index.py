"""The index of places: built in slices on first use, and again when the add-ons or the language change."""

import secrets
import time
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import bpy

from ...core.report import Json
from ..inspection.values import present
from . import members, needs, shortcuts
from .manual import Manual
from .places import Place, translated
from .protection import run_read_only
from .situation import ENGINE, STATE
from .target import show_data
from .walking import Walker, interface_classes

_MOST_MODES = 3


def interface_state() -> int:
    """Differs after anything that changes the places: an add-on, a script that adds a panel, another language."""
    kinds = [kind for base in (bpy.types.Menu, bpy.types.Panel, bpy.types.Header) for kind in interface_classes(base)]
    draws = [tuple(getattr(draw := getattr(kind, "draw", None), "_draw_funcs", [draw])) for kind in kinds]
    preferences: Any = bpy.context.preferences
    language = (bpy.app.translations.locale, preferences.view.use_translate_interface)
    return hash((*kinds, *draws, *language, *preferences.addons.keys()))


class Index:
    def __init__(self) -> None:
        self.state = interface_state()
        self.name = secrets.token_hex(8)
        self.places: list[Place] = []
        # What the search reads of each place.
        self.entries: list[Json] = []
        self._walker = Walker()
        self._work: Iterator[None] | None = self._build()

    @property
    def is_built(self) -> bool:
        return self._work is None

    @property
    def progress(self) -> float:
        return self._walker.progress

    def advance(self, seconds: float) -> None:
        def work() -> None:
            until = time.perf_counter() + seconds
            for _ in self._work or ():
                if time.perf_counter() > until:
                    return
            self._work = None

        run_read_only(work)

    def _build(self) -> Iterator[None]:
        members.forget()
        found: dict[Any, Place] = {}
        for place in self._walker.walk():
            if place:
                key = (place.editor, place.path, place.python)
                found[key] = _merged(found[key], place) if key in found else place
            yield
        self._manual = Manual()
        for place in found.values():
            self.places.append(place)
            self.entries.append(_entry(place))
            yield
        self._walker = Walker()  # Frees what the walk remembered.

    def described(self, position: int) -> Json:
        place = self.places[position]
        modes, _ = needs.modes_and_types(place)
        # Nearly every tab of the Properties editor is there in Object Mode, so a mode is news only if it is another.
        is_mode_news = 0 < len(modes) <= _MOST_MODES and not (
            place.editor.area_type == "PROPERTIES" and "OBJECT" in modes
        )
        shortcut = shortcuts.shortcut(place)
        found = {
            "editor": translated(place.editor.name).seen,
            "mode": needs.mode_names(modes) if is_mode_news else None,
            "kind": place.kind,
            "path": (path := " > ".join(words.seen for words in place.path)),
            "english": (english := " > ".join(words.english for words in place.path)) != path and english,
            "setting": "entry" in place.show and translated(place.name).seen,
            "icons": [words.seen for words in place.path if words.is_tooltip],
            "needs": needs.needs_in_words(place),
            "shortcut": shortcut,
            "menu_shortcut": None if shortcut else shortcuts.menu_shortcut(place),
            "manual": self._manual.page(place),
            "python": place.python,
            "show": show_data(place),
        }
        return present(found)


def _merged(first: Place, second: Place) -> Place:
    show = first.show
    if "panels" in show:
        show = show | {"panels": list(dict.fromkeys((*show["panels"], *second.show.get("panels", ()))))}
    return replace(first, needs=needs.united(first.needs, second.needs), show=show)


def _entry(place: Place) -> Json:
    *way, last = (words.english for words in place.path)
    is_named_apart = "entry" in place.show
    return {
        "id": place.python,
        "label": place.name if is_named_apart else last,
        "name": place.name,
        "way": " ".join((*way, last) if is_named_apart else way),
        "about": f"{place.choices} {place.description}",
        "editor": place.editor.name,
        "kind": "stack" if is_named_apart else place.kind,
        "modes": " ".join(dict.fromkeys(mode for _, mode in place.needs[STATE])),
        "engines": " ".join(place.needs[ENGINE]),
    }
