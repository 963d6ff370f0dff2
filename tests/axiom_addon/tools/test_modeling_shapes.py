import math
import shutil
from pathlib import Path

import bpy
import pytest
from axiom.axiom_addon.tools.modeling.right_to_left import in_visual_order
from support.factory_scene import work_in_units_of
from support.steps import done, refused

pytestmark = pytest.mark.usefixtures("centimetres")


@pytest.fixture
def centimetres(scene):
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    work_in_units_of(0.01)


def volume(name):
    report = done("check_manifold", object_name=name, min_wall_mm=0)
    assert report["problems"] == []
    return report["volume_mm3"] / 1e9


def test_text_stands_or_lies_at_its_real_size():
    standing = done("create_text", text="HH", size=0.5, depth=0.1, location=[0, 0, 1], color="gold")
    assert standing["dimensions"][1:] == pytest.approx([0.1, 0.5], abs=1e-3)
    assert standing["bounds"]["min"][2] == pytest.approx(1, abs=1e-3)
    lying = done("create_text", text="H", upright=False, align="LEFT", bevel=0.01, location=[9, 0, 0])
    assert lying["dimensions"][1:] == pytest.approx([1.02, 0.1], abs=2e-3)
    assert lying["bounds"]["min"][0] > 9
    before = volume("HH")
    done("apply_modifier", object_name="HH")
    assert (bpy.data.objects["HH"].type, volume("HH")) == ("MESH", pytest.approx(before))


def test_text_in_other_scripts():
    fonts = len(bpy.data.fonts)
    for row, text in enumerate(["日本語", "Привет", "한글"]):
        result = done("create_text", text=text, location=[0, 20 * row, 0])
        assert (result["name"], result["faces"] > 20, "note" in result) == (text, True, False)
    assert "No font here has \U00013000," in done("create_text", text="日\U00013000", location=[30, 0, 0])["note"]
    assert len(bpy.data.fonts) <= fonts + 1
    assert in_visual_order("שלום (3.5) ab cd") == "ab cd (3.5) םולש"
    assert in_visual_order("Say سلام 12") == "Say 12 \ufee1\ufefc\ufeb3"


def drawn_points(name):
    return [tuple(vertex.co) for vertex in bpy.data.objects[name].to_mesh().vertices]


@pytest.mark.parametrize("mark", "\u200b\u200c\u200d\u200e\u200f\u2060\u202b\u00ad\ufeff\ufe0e\ufe0f", ids=ascii)
def test_an_invisible_mark_in_pasted_text_draws_nothing(mark):
    done("create_text", text="a❤b", name="Plain")
    result = done("create_text", text=f"a❤{mark}b", name="Pasted", location=[0, 9, 0])
    assert (drawn_points("Pasted"), "No font" in result.get("note", "")) == (drawn_points("Plain"), False)
    assert "not blank" in refused("create_text", text=f"{mark} ")


def test_a_non_joiner_keeps_persian_letters_apart():
    done("create_text", text="\u0645\u06cc\u200c\u0631\u0648\u0645", name="Word")
    assert bpy.data.objects["Word"].data.body == "\ufee1\ufeed\ufead\ufbfd\ufee3"


def test_a_letter_without_an_outline_leaves_a_gap():
    done("create_text", text="a\u3164b", name="Gap")
    assert (bpy.data.objects["Gap"].data.body, bool(drawn_points("Gap"))) == ("a\u3164b", True)


def test_curves_make_tubes_slabs_and_paths():
    pipe = done("create_curve", points=[[0, 0, 0], [0, 0, 2]], name="Pipe", radius=0.1)
    assert (pipe["length"], volume("Pipe")) == (pytest.approx(2), pytest.approx(math.pi * 0.02, rel=0.04))
    done("create_curve", points=[[9, 0, 0], [9, 0, 2]], name="Horn", type="POLY", radius=0.1, end_radius=0.05)
    assert volume("Horn") == pytest.approx(volume("Pipe") * 7 / 12, rel=0.01)
    gable = done("create_curve", points=[[0, 9, 0], [2, 9, 0], [1, 9, 1]], name="Gable", type="POLY", depth=0.2)
    assert gable["bounds"] == {"min": pytest.approx([0, 8.9, 0], abs=1e-4), "max": pytest.approx([2, 9.1, 1], abs=1e-4)}
    assert volume("Gable") == pytest.approx(0.2)
    square = [[1, 0, 5], [0, 1, 5], [-1, 0, 5], [0, -1, 5]]
    assert done("create_curve", points=square, closed=True)["length"] == pytest.approx(math.tau, rel=0.01)
    assert 2.5 < done("create_curve", points=square, type="NURBS")["length"] < 4


def test_the_lathe_makes_closed_solids_that_face_outwards():
    ring = [[1, 0], [2, 0], [2, 1], [1, 1], [1, 0]]
    tooth = [[1, 0], [1.2, 0.25], [1, 0.5]]
    rod = math.pi * 3.64 / 3 * 2
    for row, (arguments, expected) in enumerate(
        [
            ({"profile": [[1, 0], [1, 2]], "caps": "BOTH"}, math.tau),
            ({"profile": [[0, 3], [1, 0]]}, math.pi),
            ({"profile": [[0, 3], [1, 0]], "angle": 90}, math.pi / 4),
            ({"profile": [[2, 0], [2, 2], [1, 2], [1, 1], [0, 1]]}, 7 * math.pi),
            ({"profile": ring[::-1]}, 3 * math.pi),
            ({"profile": ring, "pitch": 2, "turns": 2.5}, 7.5 * math.pi),
            ({"profile": tooth, "pitch": 0.5, "turns": 4}, rod),
            ({"profile": tooth[::-1], "pitch": -0.5, "turns": 4}, rod),
        ]
    ):
        result = done("create_screw_profile", location=[30 * row, 0, 0], **arguments)
        assert volume(result["name"]) == pytest.approx(expected, rel=0.01), arguments
    bowl = done("create_screw_profile", profile=[[0.5, 0], [1, 0.4], [0.8, 1]], curved=True, location=[0, 30, 0])
    assert (bowl["dimensions"], bowl["watertight"], bowl["faces"] > 2000) == (pytest.approx([2, 2, 1]), False, True)


def test_a_font_file_is_used_and_a_damaged_one_refused(tmp_path):
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "sign.blend"))
    fonts = Path(bpy.utils.system_resource("DATAFILES", path="fonts"))
    good = shutil.copy(fonts / "DejaVuSansMono.woff2", tmp_path / "mono é.woff2")
    plain = done("create_text", text="Hiii")["dimensions"]
    mono = done("create_text", text="Hiii", font_path=str(good), location=[0, 9, 0])["dimensions"]
    assert mono[0] > 1.2 * plain[0]
    (tmp_path / "broken.ttf").write_bytes(b"no font")
    assert "no font that" in refused("create_text", text="A", font_path=str(tmp_path / "broken.ttf"))


def test_bad_input():
    line = [[0, 0, 0], [1, 0, 0]]
    for tool, arguments, expected in [
        ("create_text", {"text": " \n"}, "not blank"),
        ("create_text", {"text": "A", "size": 0}, "greater than 0"),
        ("create_text", {"text": "A", "size": 1e6}, "too large"),
        ("create_text", {"text": "A", "color": "rde"}, "red"),
        ("create_text", {"text": "A", "font_path": "missing.ttf"}, "missing.ttf"),
        ("create_curve", {"points": [[0, 0, 0]] * 2}, "different points"),
        ("create_curve", {"points": line, "end_radius": 1}, "needs a radius"),
        ("create_curve", {"points": [*line, [2, 0, 0]], "depth": 1}, "one line"),
        ("create_screw_profile", {"profile": [[0, 0], [0, 1]]}, "radius greater than 0"),
        ("create_screw_profile", {"profile": [[-1, 0], [1, 1]]}, "negative"),
        ("create_screw_profile", {"profile": [[1, 0], [1, 1]], "turns": 3}, "needs a pitch"),
        ("create_screw_profile", {"profile": [[1, 0], [1, 1]], "pitch": 0.1}, "one tooth"),
    ]:
        assert expected in refused(tool, **arguments)
