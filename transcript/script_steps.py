"""How the script of one step is written into an exported script, so that it means what it meant in Axiom.

It is written as it is wherever possible. As a last resort it becomes a string for `exec`.
"""

import ast
import builtins
import re
import symtable
from collections.abc import Iterator

from ..safety.intent import continues_in_current_mode
from ..safety.limits import ScriptSyntaxError
from .renaming_loops import with_steady_loops

_NEEDS_3D_VIEW = re.compile(r"\bops\.view3d\.|\bcontext\.(area|region|region_data|space_data)\b|\.(loopcut|knife)")
# Blender's Text Editor drops these when it opens a file.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f]")
# A step that replaced one of these names would break `begin_step` for the steps after it.
_RESERVED_NAMES = {"begin_step", "START", "globals"}
_NAMESPACE_FUNCTIONS = {"globals", "locals", "vars", "dir", "eval", "exec"}


class ScriptStep:
    def __init__(self, source: str) -> None:
        self.source = re.sub(r"\r\n?", "\n", source)
        try:
            self.source = with_steady_loops(self.source)  # As the step ran.
            self._tree = ast.parse(self.source)
            symbols = symtable.symtable(self.source, "step", "exec").get_symbols()
            self._is_parsed = True
        except (SyntaxError, ScriptSyntaxError):  # The step ran in a Blender with a newer Python.
            self._tree, symbols, self._is_parsed = ast.Module([], []), [], False
        self._nodes = list(ast.walk(self._tree))
        self._bound_names = {s.get_name() for s in symbols if s.is_local() or s.is_declared_global()}

    @property
    def uses_tools(self) -> bool:
        """Whether it calls Axiom's tools. A script may also have a variable of its own that is named `tools`."""
        if not self._is_parsed:
            return bool(re.search(r"\btools\b", self.source))
        return "tools" in self._imported_modules() or self._reads_before_binding("tools")

    def opening(self) -> str:
        """Returns the lines that go before the script. If they end in a colon, the script is their block."""
        option = "keep_mode=True" if continues_in_current_mode(self._tree) else ""
        lines = [f"begin_step({option})"]
        if self.uses_tools:
            lines += [f"@tools.step({option})", "def step():"]
        elif _NEEDS_3D_VIEW.search(self.source):
            lines.append("with in_3d_view():")
        return "\n".join(lines)

    def as_code(self) -> str:
        fits = self._fits_in_module() and (not self.uses_tools or self._fits_in_function())
        if (opening := self.opening()).endswith(":"):
            body = self._indented() if fits else f"    {self._as_exec()}"
        else:
            body = self.source if fits else self._as_exec()
        return f"{opening}\n{body}"

    def _imported_modules(self) -> Iterator[str]:
        for node in self._nodes:
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module or ""

    def _reads_before_binding(self, name: str) -> bool:
        """Whether the script may read the value that `name` has when the step begins."""
        uses = [node for node in self._nodes if isinstance(node, ast.Name) and node.id == name]
        reads = [node.lineno for node in uses if isinstance(node.ctx, ast.Load)]
        bindings = [node.lineno for node in uses if isinstance(node.ctx, ast.Store)]
        bindings += [
            node.lineno for node in self._nodes if isinstance(node, ast.alias) and (node.asname or node.name) == name
        ]
        if not (name in self._bound_names and bindings):
            return bool(reads)
        return any(line <= min(bindings) for line in reads)

    def _fits_in_module(self) -> bool:
        return (
            self._is_parsed
            and "__future__" not in self._imported_modules()
            and not self._bound_names & _RESERVED_NAMES
            and not _CONTROL_CHARACTER.search(self.source)
        )

    def _fits_in_function(self) -> bool:
        """In a function the script's variables are local, which changes what these constructs and names do."""
        for node in self._nodes:
            match node:
                case ast.Global() | ast.ClassDef() | ast.alias(name="*"):
                    return False
                case ast.Call(func=ast.Name(id=name)) if name in _NAMESPACE_FUNCTIONS:
                    return False
        shadowed = self._bound_names & {"bpy", "tools", *vars(builtins)}
        return not any(map(self._reads_before_binding, shadowed))

    def _indented(self) -> str:
        """Returns the script as the body of a block. Lines that continue a string keep their place."""
        in_strings = {
            number
            for node in self._nodes
            if isinstance(node, ast.Constant | ast.JoinedStr)
            for number in range(node.lineno + 1, (node.end_lineno or 0) + 1)
        }
        lines = enumerate(self.source.split("\n"), 1)
        return "\n".join(f"    {line}" if line and number not in in_strings else line for number, line in lines)

    def _as_exec(self) -> str:
        """Returns one statement that runs the script in a namespace of its own."""
        is_quotable = "'''" not in self.source and not _CONTROL_CHARACTER.search(self.source)
        text = f"r'''\n{self.source}\n'''" if is_quotable else repr(self.source)
        return f"exec({text}, dict(START))"
