"""Installing and removing add-ons. An installed one runs unguarded, so only the user can allow that."""

import shutil
from collections.abc import Iterator

from ....core.errors import AxiomError
from ....core.report import Json
from ....safety import rules
from ....safety.approval import Approval
from ....safety.policy import Blocked, Violation
from ....storage.addons import Draft, Files, TestRecord, digest_of, python_texts
from ....storage.records import writing_to
from ...execution.call import Call, current_call
from ...execution.registry import note, tool
from ...jobs.addons.packaging import MANIFEST, reaches_of
from .addons import Name, find_draft, tested_package
from .installed import Installation

_QUESTION = "Install this add-on? It will run unguarded, with full access to this computer, whenever Blender is open."
# More than this cannot be read in a sidebar, and would slow each redraw.
_MAX_SHOWN_LINES, _MAX_NAMED_FILES = 1_000, 50


def _asks_for_itself(call: Call, **_: object) -> None:
    """It is not reviewed as well, since its own question is asked in every mode."""
    if call.is_read_only:
        raise Blocked(Violation(rules.READ_ONLY, "Installing or removing an add-on"))


def _approve(call: Call, approval: Approval) -> None:
    call.require_alone("Installing or removing an add-on")
    call.require(approval)
    call.writes = True


def _visible(text: str) -> str:
    """Characters that reorder or hide text would let the code look other than it is."""
    return "".join(char if char.isprintable() or char in "\n\t" else ascii(char)[1:-1] for char in text)


def _what_is_installed(draft: Draft, package: Files, record: TestRecord, *, is_update: bool) -> Iterator[str]:
    yield f"{draft.name}{', in place of its earlier version' if is_update else ''}"
    yield record.verdict
    reaches = reaches_of(package)
    yield (
        "As far as its code shows, it reaches:"
        if reaches
        else "As far as its code shows, it reaches only Blender's data."
    )
    yield from (f"- {line}" for line in reaches)
    texts = python_texts(package)
    others = [path for path in sorted(package) if path not in texts and path != MANIFEST]
    if others:
        rest = " and more" if others[_MAX_NAMED_FILES:] else ""
        yield f"Files that are not shown, and were not checked: {', '.join(others[:_MAX_NAMED_FILES])}{rest}"
    if (count := sum(text.count("\n") + 1 for text in texts.values())) > _MAX_SHOWN_LINES:
        yield f"Its {count:,} lines are too many to show here. Read them in {draft.folder / 'files'}"
    else:
        yield from (f"\n# {path}\n{text.strip()}" for path, text in texts.items())
    # So that a yes covers these very files, also those that are not shown.
    yield f"\nChecksum: {record.digest[:32]}"


@tool("writes", preflight=_asks_for_itself)
def install_addon(name: Name) -> Json:
    """Install and enable an add-on as test_addon last tested it, or update it. The user is shown its code and decides.
    It then works without Axiom, also after a restart. Call it alone."""
    draft, installation = find_draft(name), Installation(name)
    package, record = tested_package(draft)
    if clash := next(installation.clashes(record.classes), None):
        raise AxiomError(clash)
    earlier, earlier_digest = installation.read(), installation.installed_digest
    if earlier and digest_of(earlier) not in (earlier_digest, record.taken_from):
        advice = "To keep that, start from it: call test_addon with it as `folder`, and make your edits again."
        raise AxiomError(f"{installation.folder} has been changed since Axiom installed it. {advice}")
    shown = "\n".join(_what_is_installed(draft, package, record, is_update=bool(earlier)))
    _approve(current_call(), Approval(_QUESTION, _visible(shown)))
    was_enabled, kept = installation.is_enabled, installation.keep_copy() if earlier else None
    installation.disable(for_good=False)
    try:
        installation.write(package)
        if installation.can_be_enabled and (failure := installation.enable()):
            outcome = "the earlier version stays" if kept else "it was not installed"
            raise AxiomError(f"Blender could not enable it, so {outcome}.\n{failure}")
    except AxiomError:
        installation.disable(for_good=False)
        if kept:
            installation.write(earlier, earlier_digest)
            if was_enabled and installation.can_be_enabled:
                installation.enable()
        else:
            shutil.rmtree(installation.folder, ignore_errors=True)
        raise
    is_saved = installation.tell_blender()
    if not installation.can_be_enabled:
        note("This Blender runs without the user's preferences. They must tick the add-on in Preferences > Add-ons.")
    elif not is_saved:
        note("The preferences were not saved. It stays enabled after a restart once the user presses Save Preferences.")
    return {"folder": str(installation.folder), "enabled": installation.is_enabled, "test": record.verdict}


@tool("writes", preflight=_asks_for_itself)
def remove_addon(name: Name) -> Json:
    """Disable and uninstall an add-on that Axiom installed. The user is asked. Its files are kept, so install_addon can
    bring it back. Call it alone."""
    installation = Installation(Draft(name).name)
    if not installation.is_axioms:
        raise AxiomError(f"Axiom has installed no add-on {name}. The user removes others in Preferences > Add-ons.")
    _approve(current_call(), Approval("Remove this add-on?", str(installation.folder)))
    kept = installation.keep_copy()
    installation.disable(for_good=True)
    with writing_to(installation.folder):
        shutil.rmtree(installation.folder)
    installation.tell_blender()
    return {"removed": name, "copy": str(kept)}
