"""The add-ons that Axiom is working on: each one's files as last tested, and how that test went."""

import hashlib
import importlib.util
import io
import keyword
import os
import re
import shutil
import tokenize
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from datetime import datetime
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import home, scratch_name
from .records import read_record, write_record, writing_to

FORMAT_VERSION = 1
MAX_FILES, MAX_BYTES, MAX_PYTHON_BYTES = 2_000, 100 * 2**20, 2 * 2**20
_SHAPE = {"digest": str, "verdict": str, "loads": bool, "classes": [str], "taken_from": str}
_PART_OF_PATH = re.compile(r'[^\x00-\x1f<>:"|?*\\.][^\x00-\x1f<>:"|?*\\]{0,200}')

# By their paths within the add-on, with forward slashes.
Files = dict[str, bytes]


def digest_of(files: Files) -> str:
    listing = sorted((path, hashlib.sha256(content).hexdigest()) for path, content in files.items())
    return hashlib.sha256(ascii(listing).encode()).hexdigest()


def decoded(path: str, content: bytes) -> str:
    """As Python reads a file: UTF-8, with or without a BOM, or as its coding line says."""
    try:
        return importlib.util.decode_source(content)
    except (SyntaxError, UnicodeDecodeError):
        raise AxiomError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None


def encoded_like(content: bytes, text: str, path: str) -> bytes:
    encoding = tokenize.detect_encoding(io.BytesIO(content).readline)[0]
    try:
        return text.encode(encoding)
    except UnicodeEncodeError as error:
        raise AxiomError(f"{path} is in {encoding}, which has no {text[error.start]!r}. Send it whole.") from None


def python_texts(files: Files) -> dict[str, str]:
    return {path: decoded(path, content) for path, content in sorted(files.items()) if path.endswith(".py")}


def check_files(files: Files) -> None:
    for path in files:
        if not all(_PART_OF_PATH.fullmatch(part) and part != "__pycache__" for part in path.split("/")):
            raise AxiomError(
                f"{path[:200]!r} cannot be a file of an add-on. Give a path within it, such as ui/panel.py."
            )
    if len({path.casefold() for path in files}) < len(files):
        raise AxiomError("Two of its files differ only in capitals, which Windows and macOS cannot tell apart.")
    if "__init__.py" not in files:
        raise AxiomError("An add-on needs a file __init__.py, with the functions register() and unregister().")
    code_bytes = sum(len(content) for path, content in files.items() if path.endswith(".py"))
    if len(files) > MAX_FILES or sum(map(len, files.values())) > MAX_BYTES or code_bytes > MAX_PYTHON_BYTES:
        raise _too_large()


def _too_large() -> AxiomError:
    limits = f"{MAX_FILES:,} files, {MAX_BYTES // 2**20} MB, and {MAX_PYTHON_BYTES // 2**20} MB of Python"
    return AxiomError(f"That is too large for an add-on that Axiom works on. The limits are {limits}.")


def read_folder(folder: Path, on_link: Callable[[str], None] = lambda _: None) -> Files:
    """Without hidden files, Python's caches, and links, which may lead anywhere."""
    files: Files = {}
    size = 0
    for count, (place, folders, names) in enumerate(os.walk(folder)):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__pycache__"]
        for path in (Path(place, name) for name in (*folders, *names) if not name.startswith(".")):
            if path.is_symlink():
                on_link(path.relative_to(folder).as_posix())
            elif path.is_file():
                if (size := size + path.stat().st_size) > MAX_BYTES or max(count, len(files)) >= MAX_FILES:
                    raise _too_large()
                files[path.relative_to(folder).as_posix()] = path.read_bytes()
    return files


def write_folder(folder: Path, files: Files) -> None:
    """The folder is whole at every moment but one, between two renames."""
    new, old = scratch_name(folder), scratch_name(folder)
    try:
        with writing_to(folder):
            for path, content in files.items():
                (new / path).parent.mkdir(parents=True, exist_ok=True)
                (new / path).write_bytes(content)
            if folder.exists():
                folder.rename(old)
            try:
                new.rename(folder)
            except OSError:
                old.rename(folder)
                raise
            shutil.rmtree(old, ignore_errors=True)
    finally:
        shutil.rmtree(new, ignore_errors=True)


@dataclass
class TestRecord:
    # Of the files that were tested, with their manifest.
    digest: str = ""
    # One sentence for the user.
    verdict: str = ""
    loads: bool = False
    classes: list[str] = field(default_factory=list)
    # The digest of the folder that the files were first copied from, if any.
    taken_from: str = ""


class Draft:
    def __init__(self, name: str) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9]*(_[a-z0-9]+)*", name) or keyword.iskeyword(name) or len(name) > 60:
            raise AxiomError(
                f"{name[:100]!r} cannot name an add-on. Use small letters, digits and _, as in quick_rename."
            )
        self.name, self.folder = name, drafts_folder() / name

    @property
    def files(self) -> Files:
        return read_folder(self.folder / "files")

    def save(self, files: Files) -> None:
        write_folder(self.folder / "files", files)

    def keep_copy(self, source: Path) -> Path:
        copy = self.folder / f"replaced {datetime.now():%Y-%m-%d %H-%M-%S-%f}"
        with writing_to(copy):
            shutil.copytree(source, copy, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
        return copy

    def is_by(self, caller: str) -> bool:
        """Whether this caller was the last to change the files."""
        with suppress(AxiomError):
            return bool(read_record(self.folder / "author.json", FORMAT_VERSION, {"key": str})["key"] == _key(caller))
        return False

    def save_author(self, caller: str) -> None:
        write_record(self.folder / "author.json", FORMAT_VERSION, {"key": _key(caller)})

    @property
    def record(self) -> TestRecord:
        path = self.folder / "test.json"
        return TestRecord(**read_record(path, FORMAT_VERSION, _SHAPE)) if path.exists() else TestRecord()

    def save_record(self, record: TestRecord) -> None:
        write_record(self.folder / "test.json", FORMAT_VERSION, asdict(record))


def _key(caller: str) -> str:
    return hashlib.sha256(ascii(caller).encode()).hexdigest()


def drafts_folder() -> Path:
    return home() / "addons"


def draft_names() -> list[str]:
    return sorted(path.parents[1].name for path in drafts_folder().glob("*/files/__init__.py"))
