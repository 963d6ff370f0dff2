"""Plans from Ollama models that cannot call tools. tests/providers/local/test_private_ollama.py has a real one."""

import json

import bpy
import jsonschema
import pytest
from axiom.agent.planning.clauses import clauses_of
from axiom.agent.planning.examples import library
from axiom.agent.planning.offer import offer_for
from axiom.agent.planning.reading import Setting
from axiom.axiom_addon.tools import catalog
from axiom.core.errors import AxiomError
from hypothesis import given
from hypothesis import strategies as st
from support.conversation import chat_with
from support.model_server import Reply
from support.steps import names

KINDS = {"Camera": "CAMERA", "Key": "LIGHT"} | dict.fromkeys(["Cube", "Cube.001", "Old Tree", "机"], "MESH")
EXAMPLE_MESHES = ["Rock", "Vase", "Wall", "Table", "Chair"]
DECLINING = Reply('{"steps": []}')


def setting(selected=()):
    return Setting.of(KINDS, list(selected))


def step(tool, **arguments):
    return {"tool": tool, "args": arguments}


def plan(tool, **arguments):
    return Reply(json.dumps({"steps": [step(tool, **arguments)]}))


def allows(offer, *steps):
    return jsonschema.Draft202012Validator(offer.schema).is_valid({"steps": list(steps)})


@pytest.fixture
def chat(scene, built_docs, server):
    server.supports_tools = False
    return chat_with(server, "ollama")


def test_each_clause_is_a_step_and_it_means_what_was_just_made(chat, server):
    server.script = [
        plan("create_object", type="CUBE", color="red", location=[0, 3, 0]),
        plan("transform_object", object_name="Cube.001", scale=2, relative=True),
        plan("set_color", object_name="Cube.001", color="blue"),
    ]
    assert chat.ask("Add a red cube at 0, 3, 0 and then double its size")["status"] == "ok"
    assert (bpy.data.objects["Cube.001"].dimensions.x, "added Cube.001" in chat.text()) == (4, True)
    assert chat.ask("paint it blue")["status"] == "ok"
    first, second, third = server.requests
    assert (first["truncate"], first["options"]["num_ctx"], "tools" in first) == (False, 16384, False)
    assert '"color": {"enum": ["red"]}' in json.dumps(first["format"])
    assert all('"object_name": {"enum": ["Cube.001"]}' in json.dumps(sent["format"]) for sent in (second, third))
    assert len({sent["messages"][0]["content"].partition("Tools:")[0] for sent in server.requests}) == 1


def test_it_means_the_selection_once_the_artist_has_changed_that(chat, server):
    server.script = [plan("create_object", type="CONE"), DECLINING]
    chat.ask("add a cone")
    bpy.data.objects["Cube"].select_set(False)
    bpy.data.objects["Light"].select_set(True)
    chat.ask("delete it")
    assert '{"enum": [["Light"]]}' in json.dumps(server.requests[1]["format"])


@pytest.mark.parametrize(
    "prompts",
    [["The cube has a bevel. Remove it."], ["the cube's material is ugly, delete it"], ["bevel the cube", "remove it"]],
)
def test_an_it_that_may_mean_something_else_is_not_deleted(chat, server, prompts):
    server.script = [plan("add_modifier", object_name="Cube", type="BEVEL")][: len(prompts) - 1]
    server.script += [plan("delete_objects", object_names=["Cube"])]
    endings = [chat.ask(prompt) for prompt in prompts]
    assert ("could not do that" in endings[-1]["message"], "Cube" in names()) == (True, True)


def test_the_model_decides_and_may_decline(chat, server):
    server.script = [DECLINING]
    done = chat.ask("Add a cone, then delete the cube")
    assert (done["status"], names()) == ("error", ["Camera", "Cube", "Light"])
    assert done["message"].startswith('I could not do that: "Add a cone", so I stopped there.')


@pytest.mark.parametrize(
    ("prompt", "reply"),
    [
        ("delete the cube", plan("delete_objects", object_names=["Cube", "Light"])),
        ("add a cone", plan("delete_objects", object_names=["Cube"])),
        ("make the cube red", plan("set_color", object_name="Light", color="red")),
        ("make the cube blue", plan("execute_code", code="bpy.data.objects.remove(bpy.data.objects['Cube'])")),
    ],
)
def test_a_plan_that_ignores_its_schema_touches_nothing_unasked(chat, server, prompt, reply):
    server.script = [reply]
    assert ("could not do that" in chat.ask(prompt)["message"], chat.of_type("step")) == (True, [])


def test_a_failed_step_is_fed_back_once(chat, server):
    server.script = [plan("set_color", object_name="Cube", color=color) for color in ("rad", "red")]
    assert chat.ask("make the cube red")["status"] == "ok"
    assert "is not a colour" in server.seen[-1].texts[-1]

    server.script = [plan("set_color", object_name="Cube", color="rad")] * 2
    assert "did not work: 'rad' is not a colour" in chat.ask("make the cube blue")["message"]


def test_a_large_model_is_given_a_warning_to_mend(chat, server):
    server.parameters = 12e9
    moved = plan("transform_object", object_name="Cube.001", location=[3, 0, 0])
    server.script = [plan("create_object", type="CUBE"), moved]
    done = chat.ask("add another cube")
    assert (done["status"], done["warnings"], "Cube.001" in server.seen[-1].texts[-1]) == ("ok", [], True)


def test_a_question_is_answered_from_a_measurement(chat, server):
    server.script = [plan("get_object", object_name="Cube"), Reply("Two metres", ending="length")]
    assert chat.ask("how tall is the cube?")["status"] == "ok"
    assert (chat.text().startswith("Two metres"), '"dimensions"' in server.seen[-1].texts[-1]) == (True, True)


def test_a_reply_that_is_no_plan_is_reported(chat, server):
    server.script = [Reply("Sure!")]
    assert "was not a plan" in chat.ask("add a cone")["message"]


@pytest.mark.parametrize(
    ("request_", "clauses"),
    [
        ("Hi! Add a cone at 1, 2.5, 3 and a torus", ["Add a cone at 1, 2.5, 3", "a torus"]),
        ("new cone, radius 2. Delete Cube; call it Hat", ["new cone, radius 2. call it Hat", "Delete Cube"]),
        ("add a red ball, then make it fly", ["add a red ball", "make it fly"]),
        ("make the cube and the old tree red", ["make the cube, the old tree red"]),
        ('1. write "salt, and pepper"\n2. hide the key', ['write "salt, and pepper"', "hide the key"]),
    ],
)
def test_clauses(request_, clauses):
    assert clauses_of(request_, setting()) == clauses


def test_a_request_past_the_limits_is_refused():
    for request in ("Add a cone. " * 31, "x" * 4001, "1, x, " * 100):
        with pytest.raises(AxiomError, match="takes"):
            clauses_of(request, setting())


@pytest.mark.parametrize(
    ("clause", "wanted"),
    [
        (
            "lower @Old Tree by twenty-five cm",
            step("transform_object", object_name="Old Tree", location=[0, 0, -0.25], relative=True),
        ),
        (
            "turn cube.001 90° on -y",
            step("transform_object", object_name="Cube.001", rotation=[0, -90, 0], relative=True),
        ),
        ("make the lamp dark green", step("set_color", object_name="Key", color="darkgreen")),
        ("add cube at x=1 y=2 z=3", step("create_object", type="CUBE", location=[1, 2, 3])),
        ("机を赤くして", step("set_color", object_name="机", color="red")),
        ('rename the cube "Big Box"', step("rename_objects", object_names=["Cube"], new_names=["Big Box"])),
        ("please get rid of that ugly cube", step("delete_objects", object_names=["Cube"])),
    ],
)
def test_the_clauses_own_values_are_on_offer(clause, wanted):
    assert allows(offer_for(clause, setting(), catalog()), wanted)


def test_a_tool_for_one_object_serves_a_whole_selection():
    offer = offer_for("make these red", setting(["Cube", "机"]), catalog())
    assert allows(offer, *(step("set_color", object_name=name, color="red") for name in ("Cube", "机")))


def test_only_a_large_model_may_work_out_values_of_its_own():
    own = step("create_object", type="CONE", radius=0.3, height=1.2)
    assert [
        allows(offer_for("add a cone", setting(), catalog(), plans_freely=free), own) for free in (False, True)
    ] == [False, True]


@pytest.mark.parametrize(
    "request_",
    [
        "remove the material from the cube",
        "remove the cube from the render",
        "delete the cube's top face",
        "delete everything except the cube",
        "delete all but Cube",
        "delete the object behind the cube",
        "delete half of the cube",
        "don't delete the cube",
        "delete the cube if it is empty",
        "how do I delete the cube?",
        "should I delete the cube",
        "the cube has to be watertight",
        "take the cube out of the light",
        "clear the cube's rotation",
        "delete the dragon",
        "Cubeのマテリアルを削除して",
        "Cubeを削除しないで",
        "jangan hapus Cube",
    ],
)
def test_no_deletion_is_on_offer(request_):
    chosen = setting(["Cube"])
    assert [
        name for clause in clauses_of(request_, chosen) for name in offer_for(clause, chosen, catalog()).doomed
    ] == []


WORDS = "delete remove the a Cube old tree it and , . 2 red at sphere named not \" ' @ 机 1e9 - x this"


@given(st.text(max_size=60) | st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join))
def test_any_request_gives_a_sound_schema_and_dooms_only_what_it_names(request_):
    for clause in clauses_of(request_, setting()):
        offer = offer_for(clause, setting(), catalog())
        assert allows(offer)
        assert all(name.lower() in clause.lower() for name in offer.doomed)


def test_every_example_fits_its_tools_and_is_offered_for_its_own_request():
    schemas = {tool["name"]: tool["schema"] for tool in catalog()}
    scene = Setting.of({"Lamp": "LIGHT", "Camera": "CAMERA"} | dict.fromkeys(EXAMPLE_MESHES, "MESH"), [])
    for example in library().examples:
        for planned in example.steps:
            jsonschema.validate(planned["args"], schemas[planned["tool"]] | {"additionalProperties": False})
    refused = [
        e.reading.text for e in library().examples if not allows(offer_for(e.reading.text, scene, catalog()), *e.steps)
    ]
    assert refused == []
