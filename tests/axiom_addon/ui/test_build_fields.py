"""The selected build's fields, and all of rebuilding, reverting, editing and undoing in any order."""

import random

import bpy
import pytest
from axiom.axiom_addon.ui import reverting
from axiom.axiom_addon.ui.build_fields import build_fields, end_build
from axiom.axiom_addon.ui.chat import chat
from axiom.axiom_addon.ui.undo_state import steps_in_scene
from axiom.core.home import home
from support.commands import wait_until
from support.fingerprint import fingerprint
from support.furniture import CHAIR, TABLE, TABLE_PARTS, box, move, named, top_of, unused_data
from support.model_server import calling
from support.steps import names, redo, undo, user_adds


def set_field(name, label, value):
    build_fields.show(named(name))
    number, field = next((n, field) for n, field in enumerate(build_fields.widgets.fields) if field.label == label)
    setattr(bpy.context.window_manager.axiom_build_fields[number], field.kind, value)
    wait_until(lambda: not build_fields.tick())


def shown(name):
    build_fields.show(named(name))
    widgets = bpy.context.window_manager.axiom_build_fields
    return {
        field.label: getattr(widget, field.kind)
        for field, widget in zip(build_fields.widgets.fields, widgets, strict=False)
    }


@pytest.fixture
def table(panel):
    panel.ask("a table", calling("execute_code", code=TABLE))
    user_adds("Mine")


def test_a_field_rebuilds_with_no_model_as_one_undo_step(table, panel, server):
    copies, asked = set((home() / "recovery").iterdir()), len(server.requests)
    for height in (0.9, 1.0):
        set_field("Leg", "Leg Height", height)
    assert (top_of("Top"), len(server.requests), len(chat.exchanges)) == (1.04, asked, 1)
    assert len(set((home() / "recovery").iterdir()) - copies) == 1
    undo()
    assert (top_of("Top"), shown("Top")["Leg Height"], "Mine" in names()) == (0.94, pytest.approx(0.9), True)
    panel.ask("how tall is it?")
    assert '"LEG_HEIGHT":0.9' in server.requests[-1]["messages"][-1]["content"]


def test_a_value_that_fails_is_named_and_the_field_goes_back(panel):
    panel.ask("a chair", calling("execute_code", code=CHAIR))
    set_field("Seat", "Sides", 1)
    assert ("segments" in build_fields.messages[0][0], shown("Seat")["Sides"]) == (True, 8)


@pytest.mark.parametrize("answer", [True, False])
def test_it_asks_before_it_replaces_a_mesh_that_was_edited(table, answer):
    named("Leg").data.vertices[0].co.x -= 1
    set_field("Top", "Leg Height", 1.0)
    assert ("the mesh of Leg" in build_fields.flow.question.detail, top_of("Top")) == (True, 0.74)
    bpy.ops.axiom.answer_build(yes=answer)
    wait_until(lambda: not build_fields.tick())
    assert (top_of("Top"), shown("Top")["Leg Height"]) == ((1.04, 1) if answer else (0.74, pytest.approx(0.7)))


@pytest.mark.parametrize("answer", [True, False])
def test_a_models_rebuild_asks_too(table, panel, answer):
    named("Leg").data.vertices[0].co.x -= 1
    exchange = panel.ask("taller", calling("edit_build", object_name="Top", values={"LEG_HEIGHT": 1}), answer=answer)
    assert (exchange.entries[0].step["status"], top_of("Top")) == (("ok", 1.04) if answer else ("blocked", 0.74))


def test_make_permanent_leaves_ordinary_objects(table):
    before = fingerprint()
    end_build("Leg")
    marked = [item for kind in (bpy.data.objects, bpy.data.materials) for item in kind if "axiom_build" in item]
    assert (marked, len(bpy.data.texts), top_of("Top")) == ([], 0, 0.74)
    undo()
    assert fingerprint() == before


class Studio:
    """Does one random thing after another, and keeps its own account of what the scene must hold."""

    def __init__(self, panel, seed):
        self.panel, self.chance = panel, random.Random(seed)
        panel.ask("a table", calling("execute_code", code=TABLE))
        bpy.data.orphans_purge(do_recursive=True)
        bpy.ops.ed.undo_push(message="Purge")
        self.states = [{"height": 0.7, "y": 0, "material": "Wood", "modifiers": (), "empties": (), "props": {}}]
        self.at, self.count = 0, 0

    def note(self, **changes):
        self.states[self.at + 1 :] = [self.states[self.at] | changes]
        self.at += 1

    def edit(self, state):
        kind, name = self.chance.choice(["move", "material", "modifier", "empty"]), f"Mine {self.count}"
        if kind == "move":
            move(TABLE_PARTS, (0, 0.5, 0))
            self.note(y=state["y"] + 0.5)
        elif kind == "material":
            named("Top").data.materials[0] = bpy.data.materials.new(name)
            bpy.data.materials[name].use_fake_user = True
            self.note(material=name)
        elif kind == "modifier":
            named("Top").modifiers.new(name, "WEIGHTED_NORMAL")
            self.note(modifiers=(*state["modifiers"], name))
        else:
            user_adds(name, push=False)
            self.note(empties=(*state["empties"], name))
        bpy.ops.ed.undo_push(message=kind)

    def rebuild(self, state):
        height = round(0.3 + self.count / 20, 2)
        height += 0.01 * (height == state["height"])
        if self.chance.random() < 0.5:
            set_field("Top", "Leg Height", height)
        else:
            self.panel.ask("taller", calling("edit_build", object_name="Leg", values={"LEG_HEIGHT": height}))
        self.note(height=height)

    def request(self, state):
        name = f"Prop {self.count}"
        self.panel.ask("a prop", calling("create_object", type="CONE", name=name, size=0.3, color="teal"))
        self.note(props=state["props"] | {name: (len(chat.exchanges) - 1, True)})

    def revert_or_restore(self, state):
        if state["props"]:
            name = self.chance.choice(sorted(state["props"]))
            number, is_there = state["props"][name]
            (reverting.revert if is_there else reverting.restore)(number)
            assert (chat.confirmation, chat.problem) == (None, "")
            self.note(props=state["props"] | {name: (number, not is_there)})

    def undo(self, state):
        for _ in range(min(self.chance.randint(1, 3), self.at, 8 - (len(self.states) - self.at))):
            assert undo()
            self.at -= 1

    def redo(self, state):
        if self.at < len(self.states) - 1:
            assert redo()
            self.at += 1

    def go_on(self):
        self.count += 1
        acts = [self.edit, self.edit, self.rebuild, self.request, self.revert_or_restore, self.undo, self.redo]
        self.chance.choice(acts)(self.states[self.at])
        state, top = self.states[self.at], named("Top")
        props = [name for name, (_, is_there) in state["props"].items() if is_there]
        assert names() == sorted(["Camera", "Light", *TABLE_PARTS, *state["empties"], *props])
        assert box("Top")[0] == pytest.approx((-0.8, state["y"] - 0.4, state["height"]), abs=1e-4)
        assert (top.active_material.name, tuple(top.modifiers.keys())) == (state["material"], state["modifiers"])
        assert shown("Leg")["Leg Height"] == pytest.approx(state["height"])
        assert all(bool(steps_in_scene(chat.exchanges[n])) == is_there for n, is_there in state["props"].values())
        assert [label for label in unused_data() if "Mine" not in label] == []


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(1, 8))])
def test_rebuilds_reverts_edits_undos_and_redos_lose_no_edit(panel, seed):
    studio = Studio(panel, seed)
    for _ in range(40):
        studio.go_on()
