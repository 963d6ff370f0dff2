import unicodedata
from pathlib import Path

import pytest
from axiom.core.errors import AxiomError
from axiom.core.texture_sets import choose_set, find_sets, recognise
from hypothesis import given
from hypothesis import strategies as st

HERE = Path("maps")
# How each vendor names a file, and its word for each role.
VENDORS = {
    "{}_2K-JPG_{}.jpg": {
        "base_color": "Color", "roughness": "Roughness", "metallic": "Metalness", "normal": "NormalGL",
        "height": "Displacement", "ao": "AmbientOcclusion", "opacity": "Opacity", "emission": "Emission",
    },
    "{}_{}_4k.exr": {
        "base_color": "diff", "roughness": "rough", "metallic": "metal", "normal": "nor_gl", "height": "disp",
        "ao": "ao", "packed_map": "arm",
    },
    "{}_{}.png": {
        "base_color": "Base_Color", "roughness": "Roughness", "metallic": "Metallic", "normal": "Normal_OpenGL",
        "height": "Height", "ao": "Mixed_AO", "emission": "Emissive", "packed_map": "OcclusionRoughnessMetallic",
    },
}  # fmt: skip
WORDS = st.sampled_from(["rusty", "metal", "Metal032", "rough", "Béton", "木", "arm", "02", "color", "Normal", "wall"])


def only_set(*names, wanted=None):
    return choose_set(find_sets(HERE / name for name in names), wanted, HERE)


@given(
    vendor=st.sampled_from(list(VENDORS)),
    words=st.lists(WORDS, min_size=1, max_size=3),
    separator=st.sampled_from("_ -"),
    spelling=st.sampled_from([str, str.lower, str.upper, lambda name: unicodedata.normalize("NFD", name)]),
)
def test_a_set_is_recognised_whatever_it_is_called(vendor, words, separator, spelling):
    name = separator.join(words)
    files = {role: spelling(vendor.format(name, word)) for role, word in VENDORS[vendor].items()}
    clutter = map(spelling, (f"{name}.png", f"{name}_PREVIEW.jpg", f"{name}_diff.usdc", "Thumbs.db", "sphere.png"))
    maps = only_set(*files.values(), *clutter).maps()
    assert {role: file.path.name for role, file in maps.items()} == files
    assert maps["normal"].mark == "OPENGL"


@given(st.text(st.characters(exclude_characters="/\0"), max_size=60))
def test_any_name_is_read_without_failing(name):
    assert len(find_sets([HERE / f"{name}.png"])) <= 1


@pytest.mark.parametrize(
    ("name", "role", "mark"),
    [
        ("a_NormalDX", "normal", "DIRECTX"),
        ("a_Normal_DirectX", "normal", "DIRECTX"),
        ("a_DirectX_Normal", "normal", "DIRECTX"),
        ("a_Normal", "normal", ""),
        ("WoodBaseColor", "base_color", ""),
        ("a_col_01_8k", "base_color", ""),
        ("a_rough_ao_1k", "packed_map", ""),
        ("a_SpecularColor", "", ""),
        ("farm", "", ""),
    ],
)
def test_a_name_says_no_more_than_it_does(name, role, mark):
    file = recognise(Path(f"{name}.png"))
    assert (file.role, file.mark) == (role, mark)


def test_the_best_file_is_taken_for_each_role():
    found = only_set("a_nor_dx.png", "a_nor_gl.jpg", "a_nor_gl.png", "a_normal.png", "a_bump.png", "a_disp.jpg")
    assert [file.path.name for file in found.maps().values()] in (
        ["a_nor_gl.png", "a_disp.jpg"],
        ["a_disp.jpg", "a_nor_gl.png"],
    )
    assert found.maps("DIRECTX")["normal"].path.name == "a_nor_dx.png"


def test_a_choice_between_sets_is_asked_for():
    names = ("oak_diff_1k.jpg", "oak_diff_4k.jpg")
    with pytest.raises(AxiomError, match="'oak_1k', 'oak_4k'"):
        only_set(*names)
    assert only_set(*names, wanted="4K").name == "oak_4k"
    with pytest.raises(AxiomError, match="by its role"):
        only_set("holiday.jpg")


def test_only_a_set_of_several_udim_tiles_is_refused():
    assert only_set("a_BaseColor.1001.png", "a_Height.1001.png").maps().keys() == {"base_color", "height"}
    with pytest.raises(AxiomError, match="UDIM"):
        only_set("a_BaseColor.1001.png", "a_BaseColor.1002.png")
