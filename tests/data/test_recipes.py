"""Runs each recipe in data/api as a model would, then asserts on its effect with the check in recipes/<page>.toml."""

import importlib
import json
import math
import re
import tomllib
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import bmesh
import bpy
import pytest
from docutils import nodes
from docutils.core import publish_doctree
from mathutils import Vector
from support.steps import run, warnings_in

PAGES = Path(__file__).parents[2] / "data/api"
CHECKS = Path(__file__).parent / "recipes"
DOMAINS = sorted(page.stem for page in PAGES.glob("*.rst") if page.stem != "changes")


@dataclass
class Section:
    page: str
    title: str
    fields: dict[str, str]
    prose: str
    blocks: list[str]

    def __str__(self):
        return f"{self.page}: {self.title} {self.fields.get('blender', '')}".strip()

    def listed(self, field):
        return [word.strip() for word in self.fields[field].split(",")]

    @property
    def fits(self):
        sign, number = re.fullmatch(r"(>=|<)(\d+\.\d+)", self.fields.get("blender", ">=0.0")).groups()
        return (bpy.app.version >= tuple(map(int, number.split(".")))) == (sign == ">=")


def read(page):
    settings = {"syntax_highlight": "none", "halt_level": 2, "doctitle_xform": False}
    for section in publish_doctree(page.read_text("utf-8"), settings_overrides=settings).findall(nodes.section):
        title, fields, *body = (part for part in section.children if not isinstance(part, nodes.system_message))
        yield Section(
            page.stem,
            title.astext(),
            {name.astext(): " ".join(value.astext().split()) for name, value in fields.children},
            "\n".join(part.astext() for part in body if not isinstance(part, nodes.literal_block)),
            [part.astext() for part in body if isinstance(part, nodes.literal_block)],
        )


def checks_for(page):
    path = CHECKS / f"{page}.toml"
    return tomllib.loads(path.read_text("utf-8")) if path.exists() else {}


SECTIONS = [section for page in sorted(PAGES.glob("*.rst")) for section in read(page)]
FITTING = [section for section in SECTIONS if section.fits]


def evaluated(name="Cube", frame=None):
    if frame is not None:
        bpy.context.scene.frame_set(frame)
    return bpy.data.objects[name].evaluated_get(bpy.context.evaluated_depsgraph_get())


def position(name="Cube", frame=None):
    return evaluated(name, frame).matrix_world.translation.copy()


def shape(name="Cube", frame=None):
    """The evaluated mesh, in world space."""
    item, mesh = evaluated(name, frame), bmesh.new()
    mesh.from_mesh(item.to_mesh())
    mesh.transform(item.matrix_world)
    mesh.normal_update()
    return mesh


def bounds(name="Cube", frame=None):
    mesh = shape(name, frame)
    axes = list(zip(*(vertex.co for vertex in mesh.verts), strict=True))
    return Vector(map(min, axes)), Vector(map(max, axes))


def size(name="Cube", frame=None):
    low, high = bounds(name, frame)
    return high - low


def faces(name="Cube", frame=None):
    mesh = shape(name, frame)
    return len(mesh.faces)


def volume(name="Cube"):
    """Of a closed mesh. It is negative if the faces point inwards."""
    mesh = shape(name)
    assert all(edge.is_manifold for edge in mesh.edges)
    return mesh.calc_volume(signed=True)


def instances():
    graph = bpy.context.evaluated_depsgraph_get()
    return [copy.matrix_world.translation.copy() for copy in graph.object_instances if copy.is_instance]


def play(last):
    for frame in range(1, last + 1):
        bpy.context.scene.frame_set(frame)


def near(actual, expected, within=1e-3):
    if isinstance(expected, int | float):
        return actual == pytest.approx(expected, abs=within)
    return tuple(actual) == pytest.approx(tuple(expected), abs=within)


def source(socket):
    (link,) = socket.links
    assert link.is_valid
    return link.from_node


def output(owner):
    return next(node for node in owner.node_tree.nodes if node.type.startswith("OUTPUT_"))


def surface(name="Cube"):
    return source(output(bpy.data.objects[name].active_material).inputs["Surface"])


def execute(code, **more):
    helpers = (evaluated, position, shape, bounds, size, faces, volume, instances, play, near, source, output, surface)
    scope = {"bpy": bpy, "bmesh": bmesh, "math": math, "Path": Path, "Vector": Vector}
    scope |= {"scene": bpy.context.scene, "objects": bpy.data.objects, "cube": bpy.data.objects.get("Cube")}
    exec(code, scope | {helper.__name__: helper for helper in helpers} | more)


@pytest.mark.parametrize("recipe", [section for section in FITTING if section.blocks], ids=str)
@pytest.mark.full(keep_one_in=3)
def test_a_recipe_does_what_it_says(recipe, scene, tmp_path, monkeypatch):
    expected = checks_for(recipe.page)[recipe.title]
    assert "assert " in expected["check"]
    monkeypatch.chdir(tmp_path)
    if needs_files := "needs" in recipe.fields:
        monkeypatch.setenv("AXIOM_ALLOW_BYPASS", "1")
    execute(expected.get("setup", ""))

    (code,) = recipe.blocks
    report = run(code, "privileged" if needs_files else "normal")

    assert report["status"] == "ok", json.dumps(report, indent=1)
    assert warnings_in(report) == []
    execute(expected["check"], result=report.get("result"))


def own_members(owner):
    """Leaves out what a type inherits."""
    if not (isinstance(owner, type) and (rna := getattr(owner, "bl_rna", None))):
        return set(dir(owner))
    inherited = {*rna.base.properties.keys(), *rna.base.functions.keys()} if rna.base else set()
    return {*vars(owner), *rna.properties.keys(), *rna.functions.keys()} - inherited


def exists(symbol):
    root, *path, name = symbol.split(".")
    owner = importlib.import_module(root)
    for part in path:
        owner = getattr(owner, part, None)
    return owner is not None and name in own_members(owner)


def test_a_missing_or_inherited_symbol_is_noticed():
    assert exists("bpy.types.Modifier.show_render")
    assert not exists("bpy.types.BevelModifier.show_render")
    assert not exists("bpy.types.Lamp.energy")
    assert not exists("bpy.ops.object.lamp_add")


def test_covered_symbols_exist():
    assert [symbol for section in FITTING for symbol in section.listed("covers") if not exists(symbol)] == []


@pytest.mark.parametrize("section", SECTIONS, ids=str)
def test_a_section_is_short_and_has_its_fields(section):
    assert 1 <= len(section.listed("covers")) <= 5
    assert len("\n".join([section.title, section.prose, *section.blocks])) < 1100
    if section.page == "changes":
        assert set(section.fields) - {"blender"} == {"covers", "was"}
    elif "domain" not in section.fields:
        assert set(section.fields) <= {"covers", "blender", "needs"}
        assert section.fields.get("needs", "files") == "files"
        assert section.prose
        assert len(section.blocks) == 1


@pytest.mark.parametrize("domain", DOMAINS)
def test_a_page_starts_with_its_order_of_work(domain):
    first = next(section for section in SECTIONS if section.page == domain)
    assert (first.title, first.fields["domain"]) == (f"Order of work: {domain}", domain)
    assert 15 <= len(first.listed("keywords")) <= 30
    assert len(first.listed("covers")) <= 3
    assert len(first.prose) < 700
    assert not first.blocks


def test_a_keyword_is_one_word_and_signals_one_domain():
    counts = Counter(word for section in SECTIONS if "domain" in section.fields for word in section.listed("keywords"))
    assert [word for word, count in counts.items() if count > 1 or not word.isalnum()] == []


def test_no_two_sections_for_one_blender_share_a_title():
    assert [title for title, count in Counter(section.title for section in FITTING).items() if count > 1] == []


@pytest.mark.parametrize("page", [*DOMAINS, "changes"])
def test_lines_are_short_and_every_check_has_a_recipe(page):
    assert max(map(len, (PAGES / f"{page}.rst").read_text("utf-8").splitlines())) <= 120
    assert set(checks_for(page)) == {section.title for section in SECTIONS if section.page == page and section.blocks}
