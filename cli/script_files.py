"""Reading the script that a command names."""

import importlib.util
import sys
from pathlib import Path

from ..core.errors import AxiomError
from ..safety.limits import MAX_SOURCE_CHARACTERS


def read_script(name: str) -> str:
    """Reads a script and decodes it as Python would: UTF-8, with or without a BOM, or as a coding line says."""
    limit = 4 * MAX_SOURCE_CHARACTERS + 4  # Anything longer is refused for its size, however it decodes.
    try:
        with sys.stdin.buffer if name == "-" else Path(name).open("rb") as file:
            content = file.read(limit)
        return importlib.util.decode_source(content) if len(content) < limit else content.decode("latin-1")
    except OSError as error:
        raise AxiomError(f"Cannot read {name}: {error.strerror}.") from None
    except (SyntaxError, UnicodeDecodeError):
        raise AxiomError(f"{name} is not UTF-8 text. Save it as UTF-8.") from None
