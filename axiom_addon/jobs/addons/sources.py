"""Several files as one script. The guard and the hints know only line numbers, so each file gets a range of its own."""

import ast
import bisect
import re
from types import CodeType

from ....safety.checker import find_violations
from ....safety.guard import Guard
from ....safety.instrument import compile_guarded
from ....safety.limits import SCRIPT_FILENAME, parse_script

_PLACE = re.compile(rf'File "{SCRIPT_FILENAME}", line (\d+)|^Line (\d+):|(?<=at )line (\d+)', re.MULTILINE)


class Sources:
    def __init__(self, texts: dict[str, str]) -> None:
        self.texts = {name: re.sub(r"\r\n?", "\n", text) for name, text in texts.items()}
        self._names, self._starts = list(self.texts), [0]
        for text in self.texts.values():
            self._starts.append(self._starts[-1] + text.count("\n") + 1)
        self.whole = "\n".join(self.texts.values())

    def _index_at(self, line: int) -> int:
        return min(bisect.bisect_left(self._starts, max(line, 1)), len(self._names)) - 1

    def tree_at(self, line: int) -> ast.Module:
        """Of the file that has this line."""
        index = self._index_at(line)
        return parse_script("\n" * self._starts[index] + self.texts[self._names[index]])

    def compiled(self, name: str, guard: Guard) -> CodeType:
        tree = self.tree_at(self._starts[self._names.index(name)] + 1)
        # The guard sees all else while the code runs, but not what a pattern reads.
        patterns = [node for node in ast.walk(tree) if isinstance(node, ast.MatchClass)]
        for found in find_violations(ast.Module(patterns, []), lambda _: None):  # type: ignore[arg-type]
            guard.enforce(found.rule, found.subject, found.line)
        return compile_guarded(_with_live_annotations(tree), guard)

    def located(self, text: str) -> str:
        """A traceback or a hint, with each file's own name and line numbers."""

        def place(found: re.Match[str]) -> str:
            index = self._index_at(line := int(found[1] or found[2] or found[3]))
            name, line = self._names[index], line - self._starts[index]
            return f'File "{name}", line {line}' if found[1] else f"{name}, line {line}{':' if found[2] else ''}"

        return _PLACE.sub(place, text)


def _with_live_annotations(tree: ast.Module) -> ast.Module:
    """Blender would evaluate postponed annotations itself, unguarded. So properties are made at once, and types go."""
    futures = [node for node in tree.body if isinstance(node, ast.ImportFrom) and node.module == "__future__"]
    if not any(alias.name == "annotations" for node in futures for alias in node.names):
        return tree
    tree.body = [node for node in tree.body if node not in futures]
    for node in ast.walk(tree):
        match node:
            case ast.arg():
                node.annotation = None
            case ast.FunctionDef():
                node.returns = None
            case ast.AnnAssign(annotation=annotation) if not isinstance(annotation, ast.Call):
                node.annotation = ast.copy_location(ast.Name("object", ast.Load()), annotation)
    return tree
