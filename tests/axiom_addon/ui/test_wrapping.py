import ast
import re
import string
import tomllib

import blf
from axiom.axiom_addon.ui.wrapping import elided, wrap_paragraph
from axiom.core.home import PACKAGE_ROOT
from hypothesis import given
from hypothesis import strategies as st

texts = st.text("abcWM il.,/(木のテーブル。、「」桌子é", max_size=300)
sizes = st.sampled_from([11, 16.5, 22])


def width(text, size):
    blf.size(0, size)
    return blf.dimensions(0, text)[0]


@given(texts, st.integers(120, 900), sizes)
def test_wrapped_lines_fit_and_lose_nothing(text, room, size):
    lines = wrap_paragraph(text, room, size)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert all(width(line.strip(), size) <= room * 1.02 for line in lines)
    assert width(elided(text, room, size), size) <= room


def test_japanese_breaks_between_characters_but_never_before_a_full_stop():
    lines = wrap_paragraph("木のテーブルを作りました。「脚」は四本です。" * 9, 100, 11)
    assert len(lines) > 9
    assert not any(line[0] in "。」" or line[-1] == "「" for line in lines)


def test_each_translation_is_of_words_in_use_and_keeps_their_fields():
    folders = ("axiom_addon", "agent", "batches", "core", "providers", "safety", "storage", "transcript")
    sources = [path for folder in folders for path in (PACKAGE_ROOT / folder).rglob("*.py")]
    nodes = (node for path in sources for node in ast.walk(ast.parse(path.read_bytes())))
    in_use = {node.value for node in nodes if isinstance(node, ast.Constant)}

    table = (PACKAGE_ROOT / "data/step_words.toml").read_text(encoding="utf-8")
    step_words = set(
        re.findall(
            r'"([^"]*)"', re.sub(r'(like|what|sign|count|affect|operation) = "[^"]*"|(?m:^"[^"]*" =|^ *#.*)', "", table)
        )
    )
    in_use |= step_words

    def fields(text):
        return sorted(name for _, name, _, _ in string.Formatter().parse(text) if name is not None)

    translations = tomllib.loads((PACKAGE_ROOT / "data/translations/ja_JP.toml").read_text(encoding="utf-8"))
    assert [
        english for english, words in translations.items() if english not in in_use or fields(english) != fields(words)
    ] == []
    assert step_words - translations.keys() == set()
