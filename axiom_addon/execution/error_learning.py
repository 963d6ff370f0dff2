"""Tells the error journal how scripts end, and passes on the repairs that it knows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import bpy

from ...storage import error_journal
from ...storage.repairs import Failure
from ..bpy_api.check import ApiMistakes
from .call import current_call
from .script import ScriptFailed

# A full disk or a damaged journal must never fail a step.
_JOURNAL_ERRORS = (OSError, ValueError, LookupError, TypeError, AttributeError)


@contextmanager
def learning_from(script: str, *, is_run: bool) -> Iterator[None]:
    """Wraps a script's check or its run. A failure is recorded, and gets any known repair as a hint."""
    request = current_call().request
    if request.options.is_evaluation:
        yield
        return
    try:
        yield
    except (ApiMistakes, ScriptFailed) as failure:
        if isinstance(failure, ApiMistakes):
            errors = [Failure(mistake.line, mistake.fault, mistake.remedy) for mistake in failure.mistakes]
        else:
            errors = [Failure(failure.line, str(failure).strip().rpartition("\n")[2], " ".join(failure.hints))]
        with suppress(*_JOURNAL_ERRORS):
            blender = ".".join(map(str, bpy.app.version[:2]))
            for record in error_journal.note_failure(errors, script, blender, request.memory.retry_key):
                if record.repair:
                    failure.hints.append(f"A repair that worked for this error before:\n{record.repair}")
        raise
    if is_run:
        with suppress(*_JOURNAL_ERRORS):
            error_journal.note_success(script, request.memory.retry_key)
