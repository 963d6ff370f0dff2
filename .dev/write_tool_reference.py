"""Writes docs/tool-reference.md and data/tool_catalog.json from the registry. Tests hold both to it.

uv run -p 3.13 python .dev/write_tool_reference.py
"""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from axiom.axiom_addon.session import headless  # noqa: E402
from axiom.axiom_addon.tools import catalog  # noqa: E402
from support.tool_reference import CATALOG, REFERENCE, breaks, by_name, reference  # noqa: E402

if CATALOG.exists() and (broken := breaks(by_name(json.loads(CATALOG.read_bytes())), by_name(catalog()))):
    print("These changes would break programs that call the tools:", *broken, sep="\n")
    headless.exit_process(1)
REFERENCE.write_text(reference(catalog()), encoding="utf-8")
CATALOG.write_text("[\n" + ",\n".join(map(json.dumps, by_name(catalog()).values())) + "\n]\n", encoding="utf-8")
headless.exit_process(0)
