"""New nodes get a tidy place in every step, and the artist's stay where they are."""

import itertools
import random
import time

import bpy
import pytest
from axiom.axiom_addon.inspection.node_boxes import estimated_height
from support.fingerprint import fingerprint
from support.steps import run, succeed, undo

START = "nodes, links = (tree := bpy.data.{}).nodes, tree.links\n"
MATERIAL = "materials['Material'].node_tree"


def place(node):
    return (
        tuple(node.location)
        if not node.parent
        else tuple(map(sum, zip(node.location, place(node.parent), strict=True)))
    )


def box(node):
    if node.type == "FRAME":
        lefts, tops, rights, bottoms = zip(*(box(n) for n in node.id_data.nodes if n.parent == node), strict=True)
        return min(lefts) - 30, max(tops) + 30, max(rights) + 30, min(bottoms) - 30
    x, y = place(node)
    return (x, y, x + 10, y - 10) if node.type == "REROUTE" else (x, y, x + node.width, y - estimated_height(node))


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[3] < b[1] and b[3] < a[1]


def holds(frame, node):
    return bool(node.parent) and (node.parent == frame or holds(frame, node.parent))


def clashes(tree, old=()):
    """The nodes, not both old, that lie on each other or in a frame that is not theirs."""
    boxes = {node: box(node) for node in tree.nodes}
    return [
        (a.name, b.name)
        for a, b in itertools.combinations(boxes, 2)
        if overlap(boxes[a], boxes[b]) and not (holds(a, b) or holds(b, a) or (a.name in old and b.name in old))
    ]


def backwards(tree):
    return [(k.from_node.name, k.to_node.name) for k in tree.links if box(k.from_node)[2] > box(k.to_node)[0]]


def places(tree):
    return {node.name: place(node) for node in tree.nodes}


def edit(code, where=MATERIAL):
    report = run(START.format(where) + code)
    assert report["status"] == "ok", report
    return eval(f"bpy.data.{where}")


@pytest.fixture
def tree(scene):
    """An artist's material, far from the origin, with one node selected and active."""
    tree = bpy.data.materials["Material"].node_tree
    tree.nodes.clear()
    for x, name, kind in (
        (1000, "Noise", "TexNoise"),
        (1600, "Shader", "BsdfPrincipled"),
        (1900, "Out", "OutputMaterial"),
    ):
        node = tree.nodes.new(f"ShaderNode{kind}")
        node.name, node.location, node.select = name, (x, 700), name == "Noise"
    tree.nodes.active = tree.nodes["Noise"]
    tree.links.new(tree.nodes["Noise"].outputs[0], tree.nodes["Shader"].inputs["Base Color"])
    tree.links.new(tree.nodes["Shader"].outputs[0], tree.nodes["Out"].inputs[0])
    bpy.ops.ed.undo_push(message="Nodes")
    return tree


INSERT = """
new = nodes.new('ShaderNodeGamma'); new.name = 'New'
links.new(nodes['Noise'].outputs[0], new.inputs[0]); links.new(new.outputs[0], nodes['Shader'].inputs[0])
"""


def test_an_inserted_node_goes_between_its_neighbours_and_one_undo_takes_it_back(tree):
    before, whole = places(tree), fingerprint()
    tree = edit(INSERT)
    assert (places(tree).items() >= before.items(), clashes(tree), backwards(tree)) == (True, [], [])
    assert place(tree.nodes["New"])[1] == 700
    assert ([node.name for node in tree.nodes if node.select], tree.nodes.active.name) == (["Noise"], "Noise")
    undo()
    assert fingerprint() == whole


def test_a_file_saved_within_the_step_has_the_same_layout(tree):
    steps = [("execute_code", {"code": START.format(MATERIAL) + INSERT}), ("save_file", {"path": "copy.blend"})]
    saved = succeed("run_batch", steps=[{"tool": tool, "args": args} for tool, args in steps])["steps"][1]["path"]
    left = places(bpy.data.materials["Material"].node_tree)
    bpy.ops.wm.open_mainfile(filepath=saved)
    assert (places(bpy.data.materials["Material"].node_tree), left["New"][1]) == (left, 700)


def test_with_no_room_it_goes_just_above_or_below(tree):
    tree = edit(
        "new = nodes.new('ShaderNodeAddShader')\n"
        "links.new(nodes['Shader'].outputs[0], new.inputs[0]); links.new(new.outputs[0], nodes['Out'].inputs[0])"
    )
    x, y = place(tree.nodes["Add Shader"])
    assert (1600 < x < 1900, abs(y - 700) < 200, clashes(tree)) == (True, True, [])


@pytest.mark.parametrize(("location", "stays"), [((1300, 100), True), ((0, 0), True), ((1610, 690), False)])
def test_a_place_that_the_script_chose_stays_unless_it_is_taken(tree, location, stays):
    tree = edit(INSERT + f"new.location = {location}")
    assert (place(tree.nodes["New"]) == location, clashes(tree)) == (stays, [])


def test_the_artists_nodes_stay_even_in_a_pile_at_the_origin_or_under_new_names(tree):
    for node in tree.nodes:
        node.location = (0, 0)
    tree = edit(INSERT + "nodes['Noise'].name = 'Grain'")
    assert [place(tree.nodes[name]) for name in ("Grain", "Shader", "Out")] == [(0, 0)] * 3
    assert clashes(tree, ("Grain", "Shader", "Out")) == []


def test_a_copy_keeps_the_artists_layout_and_selection(tree):
    tree.nodes["Out"].location = (1610, 690)
    before = places(tree)
    report = run("nodes, links = (tree := bpy.data.materials['Material'].copy().node_tree).nodes, tree.links" + INSERT)
    copy = bpy.data.materials["Material.001"].node_tree
    assert (report["status"], places(copy).items() >= before.items(), clashes(copy, before)) == ("ok", True, [])
    assert [node.name for node in copy.nodes if node.select] == ["Noise"]


def test_a_rebuilt_tree_is_laid_out_though_its_names_are_the_same(tree):
    tree = edit("""
nodes.clear()
made = [nodes.new('ShaderNode' + kind) for kind in ('TexNoise', 'BsdfPrincipled', 'OutputMaterial')]
for node, name in zip(made, ('Noise', 'Shader', 'Out')): node.name = name
for a, b in zip(made, made[1:]): links.new(a.outputs[0], b.inputs[0])
""")
    assert (clashes(tree), backwards(tree)) == ([], [])


def test_a_selection_that_was_meant_is_kept(tree):
    tree = edit(INSERT + "new.select = True\nnodes.active = new")
    assert (tree.nodes["New"].select, tree.nodes.active.name) == (True, "New")


def frame_round(tree, *names):
    frame = tree.nodes.new("NodeFrame")
    frame.location = (300, 300)
    for name in names:
        spot = place(node := tree.nodes[name])
        node.parent, node.location = frame, (spot[0] - 300, spot[1] - 300)


def test_frames_hold_their_own_nodes_and_no_others(tree):
    frame_round(tree, "Noise", "Shader")
    before = places(tree)
    tree = edit(
        INSERT
        + """
inside, outside, a, b = (nodes.new('ShaderNodeMath') for _ in range(4))
inside.parent = nodes['Frame']
a.parent = b.parent = nodes.new('NodeFrame')
links.new(a.outputs[0], b.inputs[0]); links.new(b.outputs[0], outside.inputs[0])
links.new(outside.outputs[0], nodes['Shader'].inputs['Roughness'])
"""
    )
    assert (places(tree).items() >= before.items(), clashes(tree), backwards(tree)) == (True, [], [])
    assert tree.nodes["New"].parent.name == "Frame"


def test_framing_the_artists_nodes_moves_none(tree):
    tree.nodes["Out"].location = (1610, 690)
    before = places(tree)
    edits = [{"op": "ADD", "type": "Math"}, {"op": "FRAME", "name": "All", "nodes": ["Out", "Shader", "Math"]}]
    succeed("edit_node_tree", tree_type="SHADER", object_name="Cube", edits=edits)
    tree = bpy.data.materials["Material"].node_tree
    assert (places(tree).items() >= before.items(), clashes(tree, before)) == (True, [])
    assert [node.name for node in tree.nodes if node.select] == ["Noise"]


def test_a_zone_runs_from_left_to_right(scene):
    bpy.data.node_groups.new("Group", "GeometryNodeTree").use_fake_user = True
    code = "end, start = (nodes.new('GeometryNodeRepeat' + side) for side in ('Output', 'Input'))\n"
    code += "start.pair_with_output(end)"
    end, start = edit(code, "node_groups['Group']").nodes
    assert box(start)[2] < box(end)[0]


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("add_surface_imperfections", {"object_name": "Cube", "dust": 0.3, "scratches": 0.3}),
        ("colorize_from_scratch", {"style": "WOOD", "object_names": ["Cube"]}),
        ("scatter_instances", {"surface_object_name": "Cube", "object_names": ["Cube"], "count": 3}),
        ("setup_cinematic_compositor", {}),
        ("setup_sky", {}),
        ("add_gobo", {"light_object_name": "Spot"}),
    ],
)
def test_a_tools_nodes_are_placed(tree, tool, arguments):
    succeed("create_light", type="SPOT", name="Spot", location=[0, 0, 6])
    if tool == "scatter_instances":
        arguments = arguments | {"object_names": [succeed("create_object", type="CONE", location=[5, 0, 0])["name"]]}

    def trees():
        owners = (*bpy.data.materials, *bpy.data.worlds, *bpy.data.lights, *bpy.data.scenes)
        return {
            each.session_uid: each
            for each in (*bpy.data.node_groups, *(getattr(o, "node_tree", None) for o in owners))
            if each
        }

    before = {uid: places(each) for uid, each in trees().items()}
    succeed(tool, **arguments)
    for uid, each in trees().items():
        old, now = before.get(uid, {}), places(each)
        assert all(now.get(name, spot) == spot for name, spot in old.items())
        assert now == old or clashes(each, old) == []


def test_a_failed_step_leaves_the_tree_alone(tree):
    before = fingerprint()
    assert run(START.format(MATERIAL) + INSERT + "1 / 0")["rolled_back"]
    assert fingerprint() == before


@pytest.mark.full(keep_one_in=10)
@pytest.mark.parametrize("seed", range(60))
def test_any_graph_is_placed_with_no_node_on_another(tree, seed):
    """With cycles, reroutes and frames in frames."""
    if seed % 2:
        frame_round(tree, "Noise")
    before, chance = places(tree), random.Random(seed)
    kinds = chance.choices(
        ["ShaderNodeMath", "ShaderNodeValToRGB", "NodeReroute", "ShaderNodeMapping"], k=seed % 20 + 4
    )
    pairs = [(chance.randrange(len(kinds) + 2), chance.randrange(len(kinds) + 1)) for _ in kinds]
    tree = edit(f"""
made = [nodes.new(kind) for kind in {kinds}]
if {seed % 3}:
    made[0].parent = made[1].parent = inner = nodes.new('NodeFrame')
    made[2].parent = inner.parent = nodes.new('NodeFrame')
made += [nodes['Shader'], nodes['Noise']]
for a, b in {pairs}:
    if a != b: links.new(made[a].outputs[0], made[b].inputs[0])
""")
    assert (places(tree).items() >= before.items(), clashes(tree, before)) == (True, [])


@pytest.mark.full
def test_a_thousand_nodes_are_placed_in_seconds(tree):
    code = """
made = [nodes.new('ShaderNodeMath') for _ in range(1000)]
for n, node in enumerate(made[1:], 1): links.new(node.outputs[0], made[(n - 1) // 2].inputs[n % 2])
"""
    started = time.perf_counter()
    exec(START.format(MATERIAL.replace(".node_tree", ".copy().node_tree")) + code, {"bpy": bpy})
    plain = time.perf_counter() - started
    tree = edit(code)
    assert time.perf_counter() - started < 4 * plain + 5
    assert (clashes(tree), backwards(tree)) == ([], [])
