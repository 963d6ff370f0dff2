"""Standing instructions, which go with every request, and the user's verdicts on those that arrived with a file."""

import hashlib
import unicodedata
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from ..core.errors import AxiomError
from ..core.home import home, write_atomically
from .records import read_record, write_record

FORMAT_VERSION = 1
MAX_CHARACTERS = 20_000
FOLDER_FILE = "AGENTS.md"
# Persian, Indic scripts and emoji need these two. Other invisible characters could hide words from the user.
_JOINERS = "\N{ZERO WIDTH JOINER}\N{ZERO WIDTH NON-JOINER}"

Source = Literal["user", "folder", "file"]


class Instructions(NamedTuple):
    source: Source
    text: str = ""
    # Why they cannot be used.
    problem: str = ""

    @classmethod
    def of(cls, source: Source, name: str, text: str) -> "Instructions":
        """Keeps only what can be seen, so that the model gets just what the user was shown."""
        if len(text) > MAX_CHARACTERS:
            return cls(source, problem=f"{name} is not used, since it has over {MAX_CHARACTERS:,} characters.")
        lines = ("".join(filter(_is_visible, line.expandtabs(4))).rstrip() for line in text.splitlines())
        return cls(source, "\n".join(lines).strip())

    @classmethod
    def read(cls, source: Source, path: Path) -> "Instructions":
        try:
            if not path.is_file():
                return cls(source)
            with path.open(encoding="utf-8-sig") as file:
                text = file.read(MAX_CHARACTERS + 1)
        except UnicodeDecodeError:
            return cls(source, problem=f"{path} is not used, since it is not UTF-8. Save it as UTF-8.")
        except OSError as error:
            return cls(source, problem=f"{path} is not used: {error.strerror}.")
        return cls.of(source, str(path), text)

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    @property
    def is_accepted(self) -> bool | None:
        """None until the user has decided. The verdict is on the very words, wherever they turn up."""
        if self.source == "user" or not self.text:
            return True
        with suppress(AxiomError):  # A verdict that is missing or damaged is asked for again.
            return bool(read_record(_verdict_path(self.digest), FORMAT_VERSION, {"accepted": bool})["accepted"])
        return None


def _is_visible(character: str) -> bool:
    is_selector = character >= "\U000e0100"
    return character in _JOINERS or not (is_selector or unicodedata.category(character) in ("Cc", "Cf", "Cs", "Co"))


def _verdict_path(digest: str) -> Path:
    return home() / "instructions/verdicts" / f"{digest}.json"


def store_verdict(instructions: Instructions, *, is_accepted: bool) -> None:
    write_record(_verdict_path(instructions.digest), FORMAT_VERSION, {"accepted": is_accepted})


def own_path() -> Path:
    return home() / "instructions" / FOLDER_FILE


def store_own(text: str) -> None:
    write_atomically(own_path(), f"{text}\n")
