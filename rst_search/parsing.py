"""Reads RST pages into entries, with docutils.

The reference has a directive for each symbol. A guide has a section for each recipe, whose `:covers:` field names
the symbols that it teaches.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives

MAX_COVERED = 5
_SYMBOLS_PER_CHUNK = 200


@dataclass(frozen=True)
class Entry:
    symbol: str
    text: str
    covers: list[str] = field(default_factory=list)


class _SymbolNode(nodes.Element):
    pass


class _Symbol(Directive):
    """Keeps its body as text: Blender's descriptions are full of characters that would read as markup."""

    required_arguments = 1
    has_content = True

    def run(self) -> list[nodes.Node]:
        return [_SymbolNode(symbol=self.arguments[0], text="\n".join(self.content))]


for _name in ("class", "attribute", "method", "function"):
    directives.register_directive(_name, _Symbol)

_SETTINGS = frontend.get_default_settings(Parser)
# A page must not be able to pull other files into what the model reads.
vars(_SETTINGS).update(file_insertion_enabled=False, raw_enabled=False, syntax_highlight="none")
vars(_SETTINGS).update(report_level=5, halt_level=5)


def parse(text: str) -> list[Entry]:
    document = utils.new_document("page", _SETTINGS)
    Parser().parse(text, document)
    symbols = [Entry(node["symbol"], node["text"]) for node in document.findall(_SymbolNode)]
    return symbols + [entry for section in document.findall(nodes.section) if (entry := _recipe(section))]


def _recipe(section: nodes.section) -> Entry | None:
    covers, parts = [], []
    for child in section.children:
        if isinstance(child, nodes.field_list):
            for name, body in (entry.children for entry in child.children):
                if name.astext() == "covers":
                    covers = body.astext().replace(",", " ").split()[:MAX_COVERED]
        elif not isinstance(child, nodes.section | nodes.system_message):
            parts.append(child.astext())
    return Entry(covers[0], "\n".join(parts), covers) if covers else None


def parse_guides(folder: Path) -> list[Entry]:
    return [entry for page in sorted(folder.glob("*.rst")) for entry in parse(page.read_text(encoding="utf-8-sig"))]


def parse_reference(folder: Path, on_progress: Callable[[float], None]) -> list[Entry]:
    """In chunks, because docutils slows down on long documents, and so that there is progress to show."""
    text = "".join(page.read_text(encoding="utf-8") for page in sorted(folder.glob("*.rst")))
    blocks = f"\n{text}".split("\n.. ")[1:]
    entries = []
    for start in range(0, len(blocks), _SYMBOLS_PER_CHUNK):
        entries += parse("".join(f".. {block}\n" for block in blocks[start : start + _SYMBOLS_PER_CHUNK]))
        on_progress(start / len(blocks))
    return entries
