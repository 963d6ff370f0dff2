"""Reads RST pages into entries, with docutils.

The reference has a directive for each symbol. Any other page has an entry for each section, which these fields may
describe: `covers` (the symbols that it teaches), `blender` (">=5.0" or "<5.0"), `was` (outdated names), and, on a
domain's workflow guide, `domain` and `keywords`.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from docutils import frontend, nodes, utils
from docutils.parsers.rst import Directive, Parser, directives, roles

MAX_COVERED = 5
_SYMBOLS_PER_CHUNK = 200


@dataclass(frozen=True)
class DocEntry:
    symbol: str
    text: str
    covers: list[str] = field(default_factory=list)
    # Empty for the reference's own entries.
    title: str = ""
    fields: dict[str, str] = field(default_factory=dict)

    def holds_for(self, version: tuple[int, ...]) -> bool:
        claim = re.fullmatch(r"(>=|<)\s*(\d+)\.(\d+)", self.fields.get("blender", ""))
        return not claim or (version >= (int(claim[2]), int(claim[3]))) == (claim[1] == ">=")


class _SymbolNode(nodes.Element):
    pass


class _Symbol(Directive):
    """The directive for one symbol. Its body stays plain text, because Blender's descriptions can look like markup."""

    required_arguments = 1
    final_argument_whitespace = True
    has_content = True

    def run(self) -> list[nodes.Node]:
        return [_SymbolNode(symbol=self.arguments[0], text="\n".join(self.content))]


for _name in ("class", "attribute", "method", "function"):
    directives.register_directive(_name, _Symbol)
# Sphinx's roles, which Blender's manual uses and docutils does not know.
for _name in ("ref", "doc", "kbd", "menuselection", "term", "guilabel", "class", "func", "meth", "attr", "abbr"):
    roles.register_generic_role(_name, nodes.inline)

_SETTINGS = frontend.get_default_settings(Parser)
# A page must not be able to pull other files into what the model reads.
vars(_SETTINGS).update(file_insertion_enabled=False, raw_enabled=False, syntax_highlight="none")
vars(_SETTINGS).update(report_level=5, halt_level=5)


def parse(text: str, page_name: str = "") -> list[DocEntry]:
    """Returns a page's entries. A section that covers no symbol is identified by `page_name` and its title."""
    document = utils.new_document("page", _SETTINGS)
    Parser().parse(text, document)
    symbols = [DocEntry(node["symbol"], node["text"]) for node in document.findall(_SymbolNode)]
    sections = (_section(section, page_name) for section in (document, *document.findall(nodes.section)))
    return symbols + [entry for entry in sections if entry.text.strip() != entry.title]


def _section(section: nodes.Element, page_name: str) -> DocEntry:
    fields: dict[str, str] = {}
    parts = []
    for child in section.children:
        if isinstance(child, nodes.field_list):
            fields |= {name.astext(): body.astext() for name, body in (entry.children for entry in child.children)}
        elif isinstance(child, nodes.enumerated_list):
            parts += [f"{number}. {item.astext()}" for number, item in enumerate(child.children, 1)]
        elif not isinstance(child, nodes.section | nodes.system_message | nodes.Invisible | _SymbolNode):
            parts.append(child.astext())
    covers = fields.pop("covers", "").replace(",", " ").split()[:MAX_COVERED]
    title = parts[0] if isinstance(section, nodes.section) else page_name
    anchor = page_name if title == page_name else f"{page_name}#{title}"
    symbol = covers[0] if covers else anchor
    return DocEntry(symbol, "\n".join(parts) or title, covers, title, fields)


def parse_guides(folder: Path) -> list[DocEntry]:
    pages = sorted(folder.glob("*.rst"))
    return [entry for page in pages for entry in parse(page.read_text(encoding="utf-8-sig"), page.name)]


def parse_reference(folder: Path, on_progress: Callable[[float], None]) -> list[DocEntry]:
    """Parses the reference in chunks, because docutils slows down on long documents, and to report progress."""
    text = "".join(page.read_text(encoding="utf-8") for page in sorted(folder.glob("*.rst")))
    blocks = f"\n{text}".split("\n.. ")[1:]
    entries = []
    for start in range(0, len(blocks), _SYMBOLS_PER_CHUNK):
        entries += parse("".join(f".. {block}\n" for block in blocks[start : start + _SYMBOLS_PER_CHUNK]))
        on_progress(start / len(blocks))
    return list({entry.symbol: entry for entry in entries}.values())
