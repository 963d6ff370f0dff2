"""The reader of commands. tests/providers/local/test_private_ollama.py runs it with a real model."""

import json
import re

import bpy
import jsonschema
import pytest
from axiom.agent.command_reader.clauses import clauses_of
from axiom.agent.command_reader.offer import offer_for
from axiom.agent.examples.library import library
from axiom.agent.examples.reading import Referents
from axiom.axiom_addon.tools import catalog
from axiom.core.errors import AxiomError
from axiom.transcript.entries import Subject
from hypothesis import assume, given
from hypothesis import strategies as st
from support.conversation import chat_with
from support.model_server import Reply
from support.steps import names

KINDS = {"Camera": "CAMERA", "Key": "LIGHT"} | dict.fromkeys(["Cube", "Cube.001", "Old Tree", "机"], "MESH")
EXAMPLE_KINDS = {"Lamp": "LIGHT", "Camera": "CAMERA"} | dict.fromkeys(
    ["Rock", "Vase", "Wall", "Table", "Chair"], "MESH"
)
DECLINING = Reply('{"steps": []}')


def referents(selected=()):
    return Referents.of(KINDS, list(selected))


def step(tool, **arguments):
    return {"tool": tool, "args": arguments}


def plan(tool, **arguments):
    return Reply(json.dumps({"steps": [step(tool, **arguments)]}))


def allows(offer, *steps):
    return jsonschema.Draft202012Validator(offer.schema).is_valid({"steps": list(steps)})


def doomed(offer):
    return [
        name
        for plan in offer.plans
        for s in plan
        if s["tool"] == "delete_objects"
        for name in s["args"]["object_names"]
    ]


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


@pytest.mark.parametrize("subject", [Subject("Blur", {"selected_nodes": ["Blur"]}), Subject(is_left_out=True)])
@pytest.mark.parametrize("prompt", ["delete this", "delete it", "delete the selected", "make this red", "move it up 2"])
def test_this_is_no_object_when_the_artist_points_elsewhere(chat, server, subject, prompt):
    server.script = [plan("create_object", type="CONE")]
    chat.ask("add a cone")
    chat.start(prompt, subject=subject)
    assert (chat.finish()["status"], chat.of_type("step"), len(server.requests)) == ("error", [], 1)


def test_a_request_that_is_given_up_keeps_its_closing_words_and_usage(chat, server):
    server.script = [plan("create_object", type="CONE"), DECLINING]
    done = chat.ask("add a cone, then delete the cube")
    assert (done["status"], done["is_outage"], "could not do that" in done["message"]) == ("error", False, True)
    assert chat.session.history[-1]["text"] == chat.text() == "Done: added Cone."
    assert len(chat.of_type("usage")) == 2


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
        ("make the cube red", plan("set_color", object_name="Cube", color="blue")),
        ("make the cube blue", plan("execute_code", code="bpy.data.objects.remove(bpy.data.objects['Cube'])")),
    ],
)
def test_a_plan_that_ignores_its_schema_touches_nothing_unasked(chat, server, prompt, reply):
    server.script = [reply]
    assert ("could not do that" in chat.ask(prompt)["message"], chat.of_type("step")) == (True, [])


def test_a_failed_step_ends_the_request(chat, server):
    server.script = [plan("add_modifier", object_name="Camera", type="BEVEL")]
    done = chat.ask("bevel the camera, then delete the cube")
    assert (done["status"], "did not work" in done["message"], "Cube" in names()) == ("error", True, True)


@pytest.mark.parametrize(
    ("parameters", "has_tools", "is_read"),
    [
        (2_999_999_999, False, True),
        (None, False, True),
        ("8B", False, True),
        (3 * 10**9, False, False),
        (10**9, True, False),
    ],
)
def test_it_serves_only_models_without_tools_that_may_be_under_3b(chat, server, parameters, has_tools, is_read):
    server.parameters, server.supports_tools, server.script = parameters, has_tools, [DECLINING]
    chat.ask("add a cone")
    assert ("format" in server.requests[-1]) == is_read


def test_a_larger_model_without_tools_works_with_code(chat, server):
    server.parameters = 12 * 10**9
    server.script = [Reply("```run\nbpy.data.objects['Cube'].scale *= 1.2\n```"), Reply("It is bigger.")]
    assert chat.ask("make the cube 20% bigger")["status"] == "ok"
    assert bpy.data.objects["Cube"].scale.x == pytest.approx(1.2)


@pytest.mark.parametrize(
    ("prompt", "word"),
    [
        ("make the cube 20% bigger", "20%"),
        ("make the cube less red", "less"),
        ("delete all but Cube", "but"),
        ("delete the cube, if it is empty", "if"),
        ("If the cube is red, delete it", "If"),
        ("delete the cube because it is ugly", "because"),
        ("Delete the cube. Just kidding", "kidding"),
        ("Never do this: delete the cube", "Never"),
        ("delete these, keep the cube", "keep"),
        ("add a cone, then move it up 2 km", "km"),
    ],
)
def test_one_unread_word_stops_the_whole_request_and_is_named(chat, server, prompt, word):
    done = chat.ask(prompt)
    assert (done["status"], chat.of_type("step"), server.requests) == ("error", [], [])
    assert f'"{word}"' in done["message"].partition("I do not understand")[2]


@pytest.mark.parametrize(
    "prompt",
    [
        "How would I delete all meshes? Only show me",
        "How do I add a cone and paint it red?",
        "What would this do? Delete the cube",
        "Should the cube be red",
        "delete the cube?",
    ],
)
def test_a_question_never_acts(chat, server, prompt):
    server.script = [plan("delete_objects", object_names=["Cube"])]
    chat.ask(prompt)
    assert (chat.of_type("step"), "Nothing in the scene was changed" in chat.text()) == ([], True)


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
    assert clauses_of(request_, referents()) == clauses


def test_a_request_past_the_limits_is_refused():
    for request in ("Add a cone. " * 31, "x" * 4001, "1, x, " * 100):
        with pytest.raises(AxiomError, match="takes"):
            clauses_of(request, referents())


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
        ("please get rid of that cube", step("delete_objects", object_names=["Cube"])),
        ("scale the cube by 0.5", step("transform_object", object_name="Cube", scale=0.5, relative=True)),
        ("make Key the parent of Cube", step("set_parent", parent_object_name="Key", object_names=["Cube"])),
        ("set the resolution to 800 by 600", step("set_render_settings", width=800, height=600)),
    ],
)
def test_the_clauses_own_values_are_on_offer_and_no_others(clause, wanted):
    offer = offer_for(clause, referents(), catalog())
    assert (allows(offer, wanted), offer.plans) == (True, [[wanted]])


def test_a_tool_for_one_object_serves_a_whole_selection():
    offer = offer_for("make these red", referents(["Cube", "机"]), catalog())
    assert allows(offer, *(step("set_color", object_name=name, color="red") for name in ("Cube", "机")))


@pytest.mark.parametrize(
    ("clause", "word"),
    [
        # Denials, comparisons and further adjectives.
        ("make the cube not red", "not"),
        ("don't make the cube red", "don't"),
        ("make the cube non-metallic", "non"),
        ("make the cube more red", "more"),
        ("make the cube light red", "light"),
        ("make the cube red or blue", "blue"),
        ("make the red cube bigger", "red"),
        ("add a Huge sphere", "Huge"),
        ("get rid of that ugly cube", "ugly"),
        ("delete the cubes", "cubes"),
        ("rename the Dragon", "Dragon"),
        ("delete the active object", "active"),
        # Shares, signs and units.
        ("make the cube 50% smaller", "50%"),
        ("scale the cube by 1/2", "/"),
        ("scale cube / 2", "/"),
        ("make the cube 2 m bigger", "2 m"),
        ("make the cube 2 high", "2"),
        ("rotate the cube 2 radians", "radians"),
        ("add two dozen cones", "dozen"),
        # Words that are known, but for another plan.
        ("shrink the cube by 2", "shrink"),
        ("make the cube half bigger", "bigger"),
        ("raise the cube to 2", "to 2"),
        ("rotate the cube to 45 degrees", "to 45"),
        ("move the cube up and left 2", "up"),
        ("dim the lamp by 20", "by 20"),
        ("take the lamp up 100 W", "up"),
        ("show the cube in the render", "render"),
        ("make the scene red", "scene"),
        # Other languages.
        ("Cube nicht red", "nicht"),
        ("Cubeを赤くしないで", "な"),
    ],
)
def test_a_word_that_no_plan_accounts_for_is_named(clause, word):
    chosen = referents(["Cube", "Key"])
    (offer,) = (offer_for(text, chosen, catalog()) for text in clauses_of(clause, chosen))
    assert (offer.plans, offer.is_talk, word in offer.unread) == ([], False, True), offer.unread


@pytest.mark.parametrize(
    "clause",
    [
        "make the cube render",
        "clear the cube",
        "move the cube 2",
        "move the cube down by -2",
        "cube z position 2",
        "dim the lamp 20",
        "add a cone 2",
        "make the ball red",
        'add a text that says almost "Hello"',
        "Resolution Y 600, X 800",
        "set the output to 600 high and 800 wide",
    ],
)
def test_known_words_that_leave_the_meaning_open_give_no_plan(clause):
    assert offer_for(clause, referents(), catalog()).plans == []


ORDERS = [example.reading.text for example in library().examples if example.steps]
STRANGE = ["zorp", "Zorp", "less", "almost", "not", "unless", "nicht", "не", "別", "37%", "½", "~", "❌"]


@given(st.sampled_from(ORDERS), st.sampled_from(STRANGE), st.data())
def test_a_strange_word_anywhere_in_an_order_makes_it_decline(order, word, data):
    place = data.draw(st.sampled_from([0, *(gap.end() for gap in re.finditer(" ", order + " "))]))
    text, scene = f"{(order + ' ')[:place]}{word} {order[place:]}", Referents.of(EXAMPLE_KINDS, ["Rock"])
    offers = [offer_for(clause, scene, catalog()) for clause in clauses_of(text, scene)]
    # Beside a new name, a word with a capital is part of that name.
    assume(not any("Zorp" in json.dumps(offer.plans) for offer in offers))
    assert not all(offer.plans for offer in offers), text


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
    chosen = referents(["Cube"])
    assert [
        name for clause in clauses_of(request_, chosen) for name in doomed(offer_for(clause, chosen, catalog()))
    ] == []


WORDS = "delete remove the a Cube old tree it and , . 2 red at sphere named not \" ' @ 机 1e9 - x this"


@given(st.text(max_size=60) | st.lists(st.sampled_from(WORDS.split()), max_size=12).map(" ".join))
def test_any_request_gives_a_sound_schema_and_dooms_only_what_it_names(request_):
    for clause in clauses_of(request_, referents()):
        offer = offer_for(clause, referents(), catalog())
        assert allows(offer)
        assert all(name.lower() in clause.lower() for name in doomed(offer))


@pytest.mark.full
def test_every_example_fits_its_tools_and_is_offered_for_its_own_request():
    schemas = {tool["name"]: tool["schema"] for tool in catalog()}
    scene = Referents.of(EXAMPLE_KINDS, [])
    for example in library().examples:
        for planned in example.steps:
            jsonschema.validate(planned["args"], schemas[planned["tool"]] | {"additionalProperties": False})
    refused = [
        e.reading.text for e in library().examples if not allows(offer_for(e.reading.text, scene, catalog()), *e.steps)
    ]
    assert refused == []
