"""Builds the index, and keeps it in the cache so that a later start only has to read it."""

import hashlib
import json
import zipfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from ..core.home import PACKAGE_ROOT, scratch_name, write_atomically
from .folders import FolderListing
from .index import FIELD_WEIGHTS, GLOSSES, Index, build_arrays
from .parsing import DocEntry, parse, parse_guides, parse_reference
from .ranking import Postings

GUIDES = PACKAGE_ROOT / "data/api"
OnProgress = Callable[[float], None]


def guides_index(version: tuple[int, ...]) -> Index:
    """Returns an index of the guides alone, to search while the reference is being built."""
    entries = [entry for entry in parse_guides(GUIDES) if entry.holds_for(version)]
    return Index(entries, *build_arrays(entries))


def load_index(
    reference: Path, version: tuple[int, ...], own: Sequence[FolderListing], on_progress: OnProgress
) -> Index:
    """Reads the cached index, or builds it. If several Blenders ask at once, one builds it and the others wait.

    `own` lists the user's folders of RST pages.
    """
    stored, signature = reference / "index.npz", _signature(own)
    with FileLock(reference / "index.lock"):
        try:
            return _read(stored, signature)
        except (OSError, ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile):
            # The cached index is absent, damaged or outdated.
            share = 0.3 if own else 0.9
            entries = [entry for entry in parse_guides(GUIDES) if entry.holds_for(version)]
            entries += _parsed_reference(reference, lambda fraction: on_progress(share * fraction))
            entries += _own_pages(reference / "own.json", own, lambda fraction: on_progress(share + 0.6 * fraction))
            postings, arrays = build_arrays(entries)
            _write(stored, signature, entries, postings, arrays)
            return Index(entries, postings, arrays)


def _signature(own: Sequence[FolderListing]) -> str:
    """Returns a hash of everything that the index is made from, including the code in this folder."""
    digest = hashlib.sha256(repr([listing.files for listing in own]).encode(errors="replace"))
    for path in sorted([GLOSSES, *GUIDES.glob("*.rst"), *PACKAGE_ROOT.glob("rst_search/*.py")]):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def _parsed_reference(reference: Path, on_progress: OnProgress) -> list[DocEntry]:
    """Returns the reference's entries, from a cache of their own that outlasts changes to the user's pages."""
    try:
        return [DocEntry(symbol, text) for symbol, text in json.loads((reference / "parsed.json").read_bytes())]
    except (OSError, ValueError, TypeError):
        entries = parse_reference(reference, on_progress)
        write_atomically(reference / "parsed.json", json.dumps([(entry.symbol, entry.text) for entry in entries]))
        return entries


def _own_pages(cache: Path, own: Sequence[FolderListing], on_progress: OnProgress) -> list[DocEntry]:
    """Returns the entries of the user's pages. Only changed pages are parsed again, since a manual has thousands."""
    try:
        known = {key: [DocEntry(*entry) for entry in page] for key, page in json.loads(cache.read_bytes()).items()}
    except (OSError, ValueError, TypeError, AttributeError):
        known = {}
    files, pages = [(listing, file) for listing in own for file in listing.files], {}
    for number, (listing, file) in enumerate(files):
        if (key := repr(file)) not in known:
            name = file.path.relative_to(listing.folder).as_posix()
            try:
                parsed = parse(file.read(), name)
            except (OSError, RecursionError):
                continue
            # A title marks an entry as a page and not a symbol. Only the running Blender may say which symbols exist.
            known[key] = [DocEntry(e.symbol, e.text, e.covers, e.title or e.symbol, e.fields) for e in parsed]
        pages[key] = known[key]
        on_progress(number / len(files))
    write_atomically(cache, json.dumps({key: [list(vars(e).values()) for e in page] for key, page in pages.items()}))
    return [entry for page in pages.values() for entry in page]


def _write(
    path: Path, signature: str, entries: list[DocEntry], postings: dict[str, Postings], arrays: dict[str, Any]
) -> None:
    rows = [list(vars(entry).values()) if entry.title else [entry.symbol, entry.text] for entry in entries]
    plain = {
        "signature": signature,
        "entries": rows,
        "slices": {name: field.slices for name, field in postings.items()},
    }
    parts: dict[str, Any] = {}
    for name, field in postings.items():
        parts |= {f"{name}.texts": field.texts, f"{name}.scores": field.scores}
    with (scratch := scratch_name(path)).open("wb") as file:
        np.savez(file, plain=np.frombuffer(json.dumps(plain).encode(), "u1"), **parts, **arrays)
    scratch.replace(path)


def _read(path: Path, signature: str) -> Index:
    with np.load(path) as stored:
        plain = json.loads(stored["plain"].tobytes())
        if plain["signature"] != signature:
            raise ValueError("outdated")
        postings = {
            name: Postings(plain["slices"][name], stored[f"{name}.texts"], stored[f"{name}.scores"])
            for name in FIELD_WEIGHTS
        }
        arrays = {name: stored[name] for name in stored.files if "." not in name and name != "plain"}
    return Index([DocEntry(*row) for row in plain["entries"]], postings, arrays)
