"""Writes docs/tool-reference.md from the registry, and adds what is new to the schemas that tests hold steady.

uv run -p 3.11 python .dev/write_tool_reference.py
"""

import json
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))

from axiom.axiom_addon import headless  # noqa: E402
from axiom.axiom_addon.tools import catalog  # noqa: E402
from support.tool_reference import REFERENCE, SCHEMAS, breaks, reference, schemas  # noqa: E402

if SCHEMAS.exists() and (broken := breaks(json.loads(SCHEMAS.read_bytes()), schemas(catalog()))):
    print("These changes would break programs that call the tools:", *broken, sep="\n")
    headless.leave(1)
REFERENCE.write_text(reference(catalog()), encoding="utf-8")
lines = [f"{json.dumps(name)}: {json.dumps(schema)}" for name, schema in schemas(catalog()).items()]
SCHEMAS.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
headless.leave(0)
