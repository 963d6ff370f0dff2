"""Lessons, recipes and skills: Markdown files in the user's folder and their team's, searched together, as advice."""

import itertools
import os
import re
import threading
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import yaml

from ..core.errors import AxiomError, nearest
from ..core.report import Json
from ..safety.credentials import without_credentials
from ..storage import error_journal
from ..storage.lesson_format import FORMAT_VERSION, as_markdown, knowledge_folder
from .folders import File, FolderListing, list_folder
from .ranking import Ranker

OWN = "user"
MAX_SAVED_CHARACTERS = 20_000
_MAX_HEADER_CHARACTERS = 8_000
# The main file of a folder in the Agent Skills format.
_SKILL_FILE = "skill.md"
_MAX_SKILL_FILES = 50
_MAX_SHOWN_CHARACTERS = 800
_MAX_PRIORITY = 10
_KINDS = {"recipes": "recipe", "drafts": "draft", "snapshots": "snapshot"}
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$", re.DOTALL | re.MULTILINE)


@dataclass(frozen=True)
class Lesson:
    id: str
    kind: str
    title: str
    tags: str
    body: str
    warning: str = ""

    def to_json(self, characters: int) -> Json:
        shown: Json = {"id": self.id, "kind": self.kind, "title": self.title, "text": self.body[:characters]}
        if self.kind == "skill" and len(self.body) > characters == _MAX_SHOWN_CHARACTERS:
            shown["more"] = "If this skill fits the request, read it whole first: read_lesson, in run_batch."
        elif len(self.body) > characters > _MAX_SHOWN_CHARACTERS:
            shown["more"] = f"Only the first {characters:,} characters of a lesson can be read."
        return shown


def parse_lesson(name: str, text: str) -> Lesson:
    """Parses a Markdown file with a YAML header. If the header is missing or broken, the whole text is the body."""
    fields, body, warning = {}, text.strip(), ""
    if header := _HEADER.match(text[:_MAX_HEADER_CHARACTERS]):
        try:
            fields, body = dict(yaml.load(header[1], yaml.BaseLoader) or {}), text[header.end() :].strip()
        except (yaml.YAMLError, TypeError, ValueError, RecursionError):
            warning = f"The header of {name} is not valid YAML, so it is read as text."
    if Path(name).name.lower() == _SKILL_FILE:
        return _skill(name, fields, body, warning)
    if fields.get("version", str(FORMAT_VERSION)) != str(FORMAT_VERSION):
        warning = f"{name} is from another version of Axiom, so only its title, tags and text are read."
    tags = fields.get("tags", [])
    heading = re.match(r"#+ +(.+)", body)
    title = fields.get("title") if isinstance(fields.get("title"), str) else heading and heading[1]
    kind = next((kind for folder, kind in _KINDS.items() if folder in name.split("/")[1:-1]), "lesson")
    if kind == "draft":
        # An earlier Axiom wrote keys into drafts.
        title = title and without_credentials(title)
        body = without_credentials(error_journal.without_unconfirmed_repair(body))
    plain_tags = " ".join(tag for tag in (tags if isinstance(tags, list) else [tags]) if isinstance(tag, str))
    return Lesson(name, kind, (title or Path(name).stem)[:200], plain_tags, body, warning)


def _skill(name: str, fields: Json, body: str, warning: str) -> Lesson:
    """A skill's description says when to use it, so it is both what finds the skill and what a search shows first."""
    title, about = (value if isinstance(value := fields.get(key), str) else "" for key in ("name", "description"))
    text = f"{about.strip()}\n\n{body}".strip()
    return Lesson(name, "skill", (title or Path(name).parent.name)[:200], about, text, warning)


@dataclass(frozen=True)
class _LessonFolder:
    name: str
    listing: FolderListing
    priority: int
    is_writable: bool


def _numbered(name: str) -> Iterator[str]:
    """Yields name, name-2, name-3 and so on."""
    yield name
    yield from (f"{name}-{number}" for number in itertools.count(2))


def _lesson_folders(team_folders: list[Json]) -> list[_LessonFolder]:
    """Lists the user's own folder and then the team's, each under a unique name."""
    own = knowledge_folder()
    sources = [_LessonFolder(OWN, list_folder(str(own), ".md") if own.is_dir() else FolderListing(own), 0, True)]
    for entry in team_folders:
        listing = list_folder(entry["path"], ".md")
        taken = {source.name for source in sources}
        name = next(name for name in _numbered(listing.folder.name or "team") if name not in taken)
        sources.append(_LessonFolder(name, listing, entry.get("priority", 0), entry.get("writable", False)))
    return sources


class Library:
    """The lessons of all folders. Each call lists the files and rereads changed ones, so an edit counts at once."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._parsed: dict[tuple[str, File], Lesson] = {}
        self._ranked: tuple[list[tuple[Lesson, int]], Ranker] = ([], Ranker([]))

    def _read_all(self, sources: list[_LessonFolder]) -> tuple[list[tuple[Lesson, int]], list[str]]:
        """Returns each lesson with its folder's priority, and the warnings."""
        lessons, warnings, parsed = [], [], {}
        with self._lock:
            for source in sources:
                warnings += source.listing.warnings
                for file in source.listing.files:
                    if not (lesson := self._parsed.get(key := (source.name, file))):
                        name = f"{source.name}/{file.path.relative_to(source.listing.folder).as_posix()}"
                        try:
                            lesson = parse_lesson(name, file.read())
                        except OSError as error:
                            warnings.append(f"{file.path} is left out: {error.strerror}.")
                            continue
                        if "\N{REPLACEMENT CHARACTER}" in lesson.body:
                            lesson = replace(
                                lesson, warning=f"{name} is not UTF-8, so some of it is unreadable. Save it as UTF-8."
                            )
                    parsed[key] = lesson
                    lessons.append((lesson, source.priority))
            self._parsed = parsed
        return lessons, (warnings + [lesson.warning for lesson, _ in lessons if lesson.warning])[:10]

    def search(self, query: str, limit: int, team_folders: list[Json], *, drafts: bool = True) -> Json:
        lessons, warnings = self._read_all(_lesson_folders(team_folders))
        if lessons != (ranked := self._ranked)[0]:
            texts = [
                f"{lesson.title} {lesson.title} {lesson.tags} {lesson.tags} {lesson.body[:5000]}"
                for lesson, _ in lessons
            ]
            weights = [
                1.25 ** max(-_MAX_PRIORITY, min(priority, _MAX_PRIORITY)) * (0.7 if lesson.kind == "draft" else 1)
                for lesson, priority in lessons
            ]
            ranked = self._ranked = (lessons, Ranker(texts, weights))
        matching = (lessons[position][0] for position in ranked[1].best(query[:2000], len(lessons)))
        found = [lesson for lesson in matching if drafts or lesson.kind != "draft"][:limit]
        result: Json = {"lessons": [lesson.to_json(_MAX_SHOWN_CHARACTERS) for lesson in found]}
        if warnings:
            result["warnings"] = warnings
        return result

    def read(self, name: str, team_folders: list[Json]) -> Json:
        """Returns a lesson by id or title. The name is never used as a path, so it cannot reach other files."""
        lessons = {lesson.id: lesson for lesson, _ in self._read_all(_lesson_folders(team_folders))[0]}
        titled = [lesson for lesson in lessons.values() if lesson.title.casefold() == name.casefold()]
        if not (lesson := lessons.get(name) or lessons.get(f"{name}.md") or next(iter(titled), None)):
            similar = ", ".join(nearest(name[:200], lessons, 3)) or "none"
            raise AxiomError(
                f"There is no lesson {name[:200]!r}. The nearest: {similar}. search_lessons gives their ids."
            )
        folder = lesson.id[: -len(_SKILL_FILE)]
        beside = [other for other in lessons if other.startswith(folder) and other != lesson.id]
        pages = {"other_pages": beside[:_MAX_SKILL_FILES]} if lesson.kind == "skill" and beside else {}
        return lesson.to_json(MAX_SAVED_CHARACTERS) | pages

    def save(
        self, subfolder: str, title: str, body: str, tags: list[str], folder: str, team_folders: list[Json]
    ) -> Json:
        """Writes a new file, and returns its id and path. A file name that is taken gets a number."""
        if not title.strip() or not body.strip():
            raise AxiomError("It needs a title and some text.")
        if len(title) > 200 or len(" ".join(tags)) > 500 or len(body) > MAX_SAVED_CHARACTERS:
            raise AxiomError(
                f"The limits are 200 characters of title, 500 of tags and {MAX_SAVED_CHARACTERS:,} of text."
            )
        sources = {source.name: source for source in _lesson_folders(team_folders)}
        writable = [name for name, source in sources.items() if source.is_writable and source.listing.is_reachable]
        if folder not in writable:
            raise AxiomError(
                f"The folder {folder[:100]!r} is unknown, read-only or out of reach. Choose: {', '.join(writable)}."
            )
        # The prefix keeps the name clear of those that Windows reserves, such as CON.
        stem = f"{subfolder.removesuffix('s')}-" + "-".join(re.findall(r"[^\W_]+", title.casefold()))[:50]
        try:
            (parent := sources[folder].listing.folder / subfolder).mkdir(parents=True, exist_ok=True)
            paths = (parent / f"{name}.md" for name in _numbered(stem))
            path = next(path for path in paths if not os.path.lexists(path))
            with path.open("x", encoding="utf-8") as file:
                file.write(as_markdown(title, body, tags=tags))
        except OSError as error:
            raise AxiomError(f"Axiom cannot write in {sources[folder].listing.folder}: {error.strerror}.") from None
        return {"id": f"{folder}/{subfolder}/{path.name}", "path": str(path)}

    def stats(self, team_folders: list[Json]) -> Json:
        lessons, warnings = self._read_all(sources := _lesson_folders(team_folders))
        records = sorted(error_journal.records(), key=lambda record: -record.count)
        return {
            "counts": dict(Counter(lesson.kind for lesson, _ in lessons)),
            "folders": [
                {
                    "name": s.name,
                    "path": str(s.listing.folder),
                    "files": len(s.listing.files),
                    "priority": s.priority,
                    "writable": s.is_writable,
                    "reachable": s.listing.is_reachable,
                }
                for s in sources
            ],
            "errors_recorded": len(records),
            "commonest_errors": [
                {"error": r.error, "count": r.count, "has_repair": bool(r.repair)} for r in records[:5]
            ],
            "warnings": warnings,
        }
