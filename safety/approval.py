"""Things that only the user may allow, and the paths that tools may use without asking."""

import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .policy import Stopped

REVIEW_QUESTION = "Run this step?"


@dataclass(frozen=True)
class Approval:
    """What the user is asked. A yes covers exactly this code or path, for one call."""

    question: str
    detail: str
    # For a step in Review mode that was tried on a copy: its `changes`, its `warnings`, and `picture_files`.
    preview: dict[str, Any] | None = field(default=None, compare=False)

    @property
    def is_review(self) -> bool:
        return self.question == REVIEW_QUESTION


class NeedsApproval(Stopped):
    """Ends a call, which is rolled back. The caller may ask the user and make the call again."""

    def __init__(self, approval: Approval) -> None:
        super().__init__(approval.question)
        self.approval = approval


@dataclass(frozen=True)
class PathPolicy:
    blend_folder: Path | None
    output_folder: Path
    # What the user typed: a prompt, or the arguments of a command.
    user_words: tuple[str, ...] = ()
    named_paths: tuple[Path, ...] = ()
    replaceable_folder: Path | None = None

    def resolve(self, given: str) -> Path:
        """A relative path, or Blender's "//", starts at the .blend's folder, or else at the output folder."""
        path = Path(given.removeprefix("//")).expanduser()
        return ((self.blend_folder or self.output_folder) / path).resolve()

    def approval_for(self, path: Path, *, writing: bool, means_to_overwrite: bool = False) -> Approval | None:
        """Returns the approval needed to use a resolved path, or None if none is needed."""
        if writing and path.exists():
            is_replaceable = self.replaceable_folder and path.is_relative_to(self.replaceable_folder)
            # To overwrite a file, the user must have named the file itself, not just its folder.
            is_agreed = is_replaceable or (means_to_overwrite and path in self._named())
            return None if is_agreed else Approval("Overwrite this file?", str(path))
        folders = [folder.resolve() for folder in (self.blend_folder, self.output_folder) if folder]
        if any(path.is_relative_to(folder) for folder in folders) or self._is_named(path):
            return None
        return Approval("Write this file?" if writing else "Read this file?", str(path))

    def _named(self) -> set[Path]:
        return {*self.named_paths, *(candidate for words in self.user_words for candidate in _paths_in(words))}

    def _is_named(self, path: Path) -> bool:
        # A folder covers what is in it, but a bare "/" or "~" in a sentence must not open everything.
        too_wide = (Path(path.anchor), Path.home().resolve())
        return any(path.is_relative_to(candidate) and candidate not in too_wide for candidate in self._named())


_QUOTES = "\"'`“”‘’「」"  # noqa: RUF001
_MAX_WORDS_IN_PATH = 8


def _paths_in(text: str) -> set[Path]:
    """Returns every absolute path that `text` may contain. A path can hold spaces, so each possible end is tried."""
    paths = set()
    # An apostrophe between two letters may be a quote, or part of a name such as "Anna's textures".
    quotes = (f"[{_QUOTES}]", rf"(?!\b['’]\b)[{_QUOTES}]")  # noqa: RUF001
    for phrase in {phrase for quote in quotes for phrase in re.sub(quote, "\n", text).splitlines()}:
        words = phrase.split(" ")
        for start, first in enumerate(words):
            if not (first.startswith("~/") or Path(first).is_absolute()):
                continue
            for end in range(start + 1, min(start + _MAX_WORDS_IN_PATH, len(words)) + 1):
                spelling = " ".join(words[start:end]).rstrip(".,;:!?)。、")
                if spelling.isprintable():
                    paths.add(Path(spelling).expanduser().resolve())
    return paths
