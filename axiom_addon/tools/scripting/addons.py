"""Writing, porting and testing add-ons, and saving one as a zip."""

import io
import tempfile
import tomllib
import zipfile
from contextlib import suppress
from pathlib import Path
from typing import Annotated, TypedDict

from ....core.errors import AxiomError
from ....core.home import write_atomically
from ....core.replacing import Edit, apply_edits, difference, page_of
from ....core.report import Json
from ....safety.limits import parse_script
from ....safety.policy import Blocked
from ....storage.addons import (
    Draft,
    Files,
    TestRecord,
    check_files,
    decoded,
    digest_of,
    draft_names,
    encoded_like,
    python_texts,
    read_folder,
    write_folder,
)
from ....storage.records import writing_to
from ...bpy_api.porting.review import names_defined_in, review
from ...execution.call import current_call
from ...execution.phases import Waiting
from ...execution.registry import free, note, tool
from ...jobs.addons.job import Runs, start_trial
from ...jobs.addons.packaging import MANIFEST, manifest_problems, reaches_of, with_manifest
from ..common.arguments import unknown_name_error
from ..common.paths import PathArgument, file_or_folder_to_read, file_to_write
from .installed import Installation
from .outcomes import listing, verdict_of
from .texts import FirstLine

Name = Annotated[str, "the add-on's id, such as quick_rename"]
_MAX_LISTED_FILES = 60
# Of an add-on that is to be ported. The rest of the report has to fit beside it.
_SOURCE_BYTES = 8_000


class File(TypedDict):
    path: Annotated[str, "within the add-on, such as __init__.py"]
    content: str


class FileEdit(Edit):
    path: str


def find_draft(name: str) -> Draft:
    if name not in (names := draft_names()):
        raise unknown_name_error("add-on that test_addon has tested", name, names)
    return Draft(name)


def tested_package(draft: Draft) -> tuple[Files, TestRecord]:
    """The files with their manifest, if they are those of the last test and it showed that they may be installed."""
    package, record = with_manifest(draft.name, draft.files), draft.record
    if record.digest != digest_of(package):
        raise AxiomError(f"{draft.name} has not been tested as it is now, in this Blender. Call test_addon first.")
    if not record.loads:
        raise AxiomError(f"Blender could not enable {draft.name} safely. {record.verdict} Mend it with test_addon.")
    return package, record


@tool("reads")
def test_addon(
    name: Name,
    files: Annotated[list[File] | None, "new files, and those to replace whole"] = None,
    edits: Annotated[list[FileEdit] | None, "exact replacements in the files of the last test"] = None,
    delete: Annotated[list[str] | None, "paths to drop"] = None,
    folder: Annotated[str | None, "to port an existing add-on: its folder or .py file, which is only copied"] = None,
    runs: Runs = None,
) -> Waiting[Json]:
    """Write, port or mend a Blender add-on (an extension with panels, buttons and operators) and test it in a second
    Blender on a copy of the file: API check, manifest, register, draw, run its operators, unregister. It keeps the
    files, so send only what changes. __init__.py needs register() and unregister(); import other files relatively.
    The manifest is made for you, from the docstring. Test on selections that may break it, then call install_addon or
    save_addon. read_addon reads the files that it keeps."""
    call, draft = current_call(), Draft(name)
    source = _read_source(folder) if folder else None
    stored, memory = draft.files, call.request.memory
    is_own = draft.is_by(memory.retry_key)
    # Whoever sends a whole add-on without knowing the stored one has only chosen the same name.
    is_whole = any(file["path"] == "__init__.py" for file in files or ()) and not (edits or delete)
    is_new = is_whole and not (is_own or digest_of(stored) in memory.read_addons)
    earlier = source or ({} if is_new else stored)
    present = _changed(earlier, files or [], edits or [], delete or [])
    texts, package = python_texts(present), with_manifest(name, present)
    taken_from = digest_of(source) if source else "" if is_new else draft.record.taken_from
    if present != stored:
        if stored and (source or not is_own):
            fate = "was replaced whole" if source or is_new else "was changed"
            note(f"An earlier add-on {name} {fate}. Its files are kept in {draft.keep_copy(draft.folder / 'files')}.")
        draft.save(present)
        draft.save_author(memory.retry_key)
    draft.save_record(TestRecord(taken_from=taken_from))
    with tempfile.TemporaryDirectory(prefix="axiom-addon-") as scratch:
        write_folder(home := Path(scratch, name), package)
        manifest = manifest_problems(name, home)
        found = yield start_trial(texts, runs, call.request.permissions.timeout, Installation(name).module, home)
    outdated = _outdated_in(texts)
    result = verdict_of(name, found | {"manifest": manifest}, call)
    # What the guard stopped may well work, and the user is told so.
    loads = not manifest and (found["loads"] or not found["problems"])
    verdict = _verdict(found, result["passes"], outdated)
    draft.save_record(TestRecord(digest_of(package), verdict, loads, found.get("classes", []), taken_from))
    if result["passes"] and outdated:
        note("It passed, but the test did not reach the lines under to_change, which would fail.")
    edited = {
        path: difference(decoded(path, earlier[path]), decoded(path, present[path]))
        for path in _paths_of(edits, earlier, present)
    }
    extras = {
        **listing(outdated),
        "reaches": reaches_of(present),
        "files": sorted(package)[:_MAX_LISTED_FILES],
        "__init__.py": source and page_of(texts["__init__.py"], 1, _SOURCE_BYTES),
        "difference": "\n".join(f"{path}\n{text}" for path, text in edited.items()),
    }
    return result | {key: value for key, value in extras.items() if value}


def _paths_of(edits: list[FileEdit] | None, earlier: Files, present: Files) -> list[str]:
    return [edit["path"] for edit in edits or () if edit["path"] in earlier and edit["path"] in present]


def _read_source(given: str) -> Files:
    path = file_or_folder_to_read(given)
    if not (path.suffix.lower() == ".py" or (path / "__init__.py").is_file()):
        raise AxiomError(f"{path} is neither a .py file nor a folder with an __init__.py. Unpack a zip first.")
    links: list[str] = []
    try:
        files = read_folder(path, links.append) if path.is_dir() else {"__init__.py": path.read_bytes()}
    except OSError as error:
        raise AxiomError(f"Cannot read {error.filename}: {error.strerror}.") from None
    if links:
        note(f"Tell the user that these links were not copied: {', '.join(sorted(links)[:_MAX_LISTED_FILES])}.")
    return files


def _changed(earlier: Files, files: list[File], edits: list[FileEdit], delete: list[str]) -> Files:
    present = earlier | {file["path"]: file["content"].encode() for file in files}
    for path in dict.fromkeys([*(edit["path"] for edit in edits), *delete]):
        if path not in present:
            raise unknown_name_error("file in this add-on", path, present)
        if own := [edit for edit in edits if edit["path"] == path]:
            present[path] = encoded_like(present[path], apply_edits(decoded(path, present[path]), own, path), path)
    check_files(present := {path: content for path, content in present.items() if path not in delete})
    return present


def _outdated_in(texts: dict[str, str]) -> list[str]:
    defined: set[str] = set()
    for text in texts.values():
        with suppress(AxiomError, Blocked):  # The review says so.
            defined |= names_defined_in(parse_script(text))
    return [f"{path}, l{str(found)[1:]}" for path, text in texts.items() for found in review(text, defined)]


def _verdict(found: Json, passes: bool, outdated: list[str]) -> str:
    faults = [f"while {problem['while']}" for problem in found["problems"]]
    faults += ["by leaving things behind when it is disabled"] if found.get("left_behind") else []
    ran = sum(run.get("outcome") == "FINISHED" for run in found["runs"])
    if passes:
        verdict = f"It passed its test on a copy of this file. Runs of its operators that finished: {ran}."
    elif faults or found["loads"]:
        verdict = f"It FAILED its test {', and '.join(faults[:3]) or 'of its manifest'}."
    else:
        verdict = "It could NOT be tested."
    gaps = [*found["not_tested"][:5], *([f"Lines that look outdated: {len(outdated)}."] if outdated else [])]
    return " ".join([verdict, *gaps])


@tool("reads")
def read_addon(name: str | None = None, path: str = "__init__.py", first_line: FirstLine = 1) -> Json:
    """Read a file of an add-on that test_addon has kept, to change it. With no name, list those add-ons."""
    if name is None:
        return {"addons": [{"name": known, "installed": Installation(known).is_axioms} for known in draft_names()]}
    if path not in (files := with_manifest(name, stored := find_draft(name).files)):
        raise unknown_name_error("file in this add-on", path, files)
    current_call().request.memory.read_addons.add(digest_of(stored))
    return {"files": sorted(files)[:_MAX_LISTED_FILES], **page_of(decoded(path, files[path]), first_line)}


@tool("writes", cost=free)
def save_addon(name: Name, path: PathArgument) -> Json:
    """Save a tested add-on as a zip to share, which Blender installs with Install from Disk."""
    if not path.lower().endswith(".zip"):
        raise AxiomError(f"save_addon writes .zip files, and {path!r} does not end in .zip.")
    package, record = tested_package(draft := find_draft(name))
    target = file_to_write(path)
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for inner, data in sorted(package.items()):
            archive.writestr(inner, data)
    with writing_to(target):
        write_atomically(target, content.getvalue())
    current_call().request.written.add(target)
    if MANIFEST not in draft.files:
        terms = tomllib.loads(package[MANIFEST].decode())
        licence, maintainer = terms["license"][0], terms["maintainer"]
        note(f"Tell the user that Axiom wrote its manifest, with the licence {licence} and maintainer {maintainer!r}.")
    return {"path": str(target), "files": len(package), "test": record.verdict}
