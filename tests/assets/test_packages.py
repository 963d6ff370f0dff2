import asyncio
import codecs
import json
import os
import stat
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest
from axiom.assets import local, packages
from axiom.core import text_formats
from axiom.core.errors import AxiomError
from hypothesis import given, settings
from hypothesis import strategies as st
from support.asset_files import HDR, OBJ, glb, gltf, model_files, obj_files, picture, write_files, zipped

pytestmark = pytest.mark.usefixtures("own_home")
ORIGIN = {"source": "Sketchfab", "name": "Boat", "author": "Inês", "license": "CC Attribution", "url": ""}


def opened(path, item=None, limit=1e6):
    return asyncio.run(local.open_package(str(path), item, limit, lambda *_: None))


def archive_in(folder, content):
    return write_files(folder, {"my asset.zip": content}) / "my asset.zip"


def texture_set(name):
    return {f"{name}_{role}.png": picture("gray") for role in ("diff", "rough")}


def test_every_asset_that_a_library_lists_can_be_opened(tmp_path):
    files = {
        **{f"Bâteau à voile/{name}": content for name, content in model_files().items()},
        **texture_set("Bâteau à voile/textures/hull"),
        **texture_set("walls/crépi"),
        **texture_set("walls/brick"),
        **obj_files(),
        "dawn.hdr": HDR,
        "skies/dusk 2k.exr": b"exr",
        "packed.zip": zipped(model_files()),
        "__MACOSX/._sail.obj": b"\0",
    }
    library = write_files(tmp_path / "ma bibliothèque", files)
    found = local.search(library, "", None, 24, None)["assets"]
    assert sorted(asset["name"] for asset in found) == [
        "Bâteau à voile",
        "brick",
        "crépi",
        "dawn",
        "dusk 2k",
        "packed",
        "sail",
    ]
    for asset in found:
        package = opened(asset["asset_id"], asset.get("item"))
        assert package["type"] == asset["type"].replace("ARCHIVE", "MODEL")
        assert package["asset"]["license"] == asset["license"] == "unknown"
    assert [asset["name"] for asset in local.search(library, "BATEAU", "MODEL", 8, None)["assets"]] == [
        "Bâteau à voile"
    ]
    assert opened(library, "crepi")["mb"] == 2 * len(picture("gray")) / 1e6


def test_several_formats_are_one_model_and_namesakes_are_not(tmp_path):
    assert opened(write_files(tmp_path, obj_files() | model_files("sail.gltf")))["path"].endswith("sail.gltf")
    for name in ("a", "b"):
        write_files(tmp_path / "two" / name, model_files())
    with pytest.raises(AxiomError, match=r"'a/scene.gltf', 'b/scene.gltf'"):
        opened(tmp_path / "two")
    assert opened(tmp_path / "two", "b/")["path"] == str(tmp_path / "two/b/scene.gltf")


def test_a_credit_covers_the_files_of_its_package_and_no_others(tmp_path):
    files = model_files() | {"source/boat.gltf": gltf("../shape.bin", "../textures/red%20paint.png")}
    packages.write_manifest(root := write_files(tmp_path / "library/boat", files), ORIGIN)
    assert opened(root / "source/boat.gltf")["asset"] == opened(root.parent, "scene")["asset"] == ORIGIN
    assert opened(write_files(root, obj_files()) / "sail.obj")["asset"]["license"] == "unknown"
    (root / "shape.bin").write_bytes(b"other")
    with pytest.raises(AxiomError, match=r"shape.bin is missing or fails its checksum"):
        opened(root / "scene.gltf")


@pytest.mark.parametrize(
    ("change", "mentions"), [({"version": 2}, "newer Axiom"), ({"name": None}, "damaged"), ({"files": 3}, "damaged")]
)
def test_a_manifest_that_cannot_be_read(tmp_path, change, mentions):
    packages.write_manifest(root := write_files(tmp_path / "boat", model_files()), ORIGIN)
    path = root / packages.MANIFEST
    path.write_text(json.dumps(json.loads(path.read_bytes()) | change))
    with pytest.raises(AxiomError, match=mentions):
        opened(root)


def test_accents_in_an_archive_that_does_not_say_utf8(tmp_path):
    content = zipped(model_files() | {"scene.gltf": gltf(image="é.png"), "XX.png": picture("red")})
    package = opened(archive_in(tmp_path, content.replace(b"XX.png", "é.png".encode())))
    assert Path(package["path"]).with_name("é.png").is_file()


@pytest.mark.parametrize("form", [gltf, glb])
@pytest.mark.parametrize("role", ["buffer", "image"])
@pytest.mark.parametrize(
    "uri", ["../a.png", "%2E%2E/a.png", "..\\a.png", "{}", "file://{}", "data:/../../a.png", "link"]
)
def test_a_gltf_cannot_point_outside(tmp_path, form, role, uri):
    (outside := tmp_path / "a.png").write_bytes(picture("blue"))
    root = write_files(tmp_path / "boat", model_files() | {"scene.gltf": form(**{role: uri.format(outside)})})
    (root / "link").symlink_to(outside)
    with pytest.raises(AxiomError, match="outside its package"):
        opened(root)


@pytest.mark.parametrize(
    "files",
    [
        obj_files("map_Kd ../a.png"),
        obj_files("map_Kd OUTSIDE/a.png"),
        obj_files("\x01map_Kd\x0b../a.png"),
        obj_files("map_Kd -imfchan r OUTSIDE/a.png"),
        obj_files('bump -bm 2 "."./a.png'),
        obj_files() | {"sail.obj": OBJ.replace("my paint", "../a").encode()},
    ],
)
def test_an_obj_cannot_point_outside(tmp_path, files):
    write_files(tmp_path, {"a.png": picture("blue"), "a.mtl": b"newmtl Paint"})
    files = {name: content.replace(b"OUTSIDE", bytes(tmp_path)) for name, content in files.items()}
    with pytest.raises(AxiomError, match="outside its package"):
        opened(write_files(tmp_path / "boat", files))


@pytest.mark.parametrize(
    "line",
    ["map_Kd\t-o 1 2 -clamp on 2 é.png", "map_Bump -imfchan l -bm 0.5 2 é.png", 'map_Kd "D:\\my work\\2 é.png"'],
)
def test_an_obj_from_windows_finds_its_texture(tmp_path, line):
    files = obj_files(line) | {"sail.obj": OBJ.replace("my paint.mtl", "b.mtl C:\\work\\my paint.mtl").encode()}
    saved = {name: codecs.BOM_UTF8 + content.replace(b"\n", b"\r\n") for name, content in files.items()}
    root = write_files(tmp_path, saved | {"2 é.png": picture("red"), "b.mtl": b"newmtl Other"})
    needed = [path.name for path in packages.files_of_model(root / "sail.obj", root)]
    assert needed == ["sail.obj", "b.mtl", "my paint.mtl", "2 é.png"]


def linking_member():
    member = zipfile.ZipInfo("link")
    member.external_attr = stat.S_IFLNK << 16
    return member


@pytest.mark.parametrize(
    ("content", "mentions"),
    [
        *((zipped(model_files() | {name: b"x"}), "outside") for name in ("../x", "a/../../x", "..\\x", "C:/x")),
        (zipped(model_files() | {linking_member(): b".."}), "is a link"),
        (zipped(model_files() | {"scene.gltf": gltf(image="../a.png")}), "outside"),
        (zipped(obj_files("map_Kd ../a.png")), "outside"),
        (zipped({"scene.gltf": gltf()}), "needs 'shape.bin'"),
        (zipped(model_files() | {"big": bytes(2_000_000)}), "Unpacked"),
        (zipped(model_files(), compression=0).replace(b"Sail", b"Nail"), "checksum"),
        (zipped(model_files())[:-40], "damaged"),
        (zipped(model_files(), zipfile.ZIP_BZIP2), "unusual compression"),
        (zipped({"notes.txt": b"x"}), "holds no"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_archive_leaves_nothing(tmp_path, content, mentions):
    archive = archive_in(tmp_path, content)
    with pytest.raises(AxiomError, match=mentions):
        opened(archive)
    assert [path for path in tmp_path.rglob("*") if path.name not in ("home", "output", "assets")] == [archive]


def test_the_limit_counts_what_a_model_needs(tmp_path):
    root = write_files(tmp_path, model_files() | {"shape.bin": bytes(50_000), "unused.bin": bytes(500_000)})
    assert opened(root, limit=60_000)["mb"] == pytest.approx(0.051, abs=0.001)
    with pytest.raises(AxiomError, match=r"max_download_mb is 0\.04"):
        opened(root, limit=40_000)


PIECES = ["..", ".", "/", "\\", "a", " ", '"', ":", "%2e", "\0", "\x0b", "é", "-s 1 ", "-type ", "a" * 300, "a.png"]
NAMES = st.lists(st.sampled_from(PIECES), max_size=8).map("".join)


@given(NAMES)
def test_no_name_leads_out_of_a_package(tmp_path, name):
    with suppress(AxiomError):
        assert Path(os.path.normpath(packages.inside(tmp_path, name, "It"))).is_relative_to(tmp_path)


@given(NAMES)
def test_blender_is_given_no_texture_outside_an_accepted_package(tmp_path, name):
    write_files(tmp_path, {"a.png": b"x", "out/a": b""})
    root = write_files(tmp_path / "boat", obj_files(f"map_Kd {name}"))
    with suppress(AxiomError):
        packages.files_of_model(root / "sail.obj", root)
        cleaned = text_formats.clean_obj(root / "sail.obj", tmp_path / "out", []).with_suffix(".mtl").read_text()
        for line in filter(None, cleaned.splitlines()[1:]):
            place = os.path.normpath(line[line.index("/") :])
            assert place.startswith(str(root)) or not os.path.isfile(place)


SAMPLES = {"a.zip": zipped(model_files()), "a.gltf": codecs.BOM_UTF8 + gltf(), "a.glb": glb(), "a.obj": OBJ.encode()}


@settings(max_examples=200)
@given(st.sampled_from(sorted(SAMPLES)), st.floats(0, 1), st.binary(max_size=4))
def test_a_mangled_file_is_opened_or_refused(tmp_path, own_home, name, share, noise):
    content, root = SAMPLES[name], write_files(tmp_path / "boat", model_files() | obj_files())
    start = int(share * len(content))
    write_files(root, {name: content[:start] + noise + content[start + len(noise) :]})
    try:
        assert opened(root / name)["type"] == "MODEL"
    except AxiomError as error:
        assert len(str(error)) < 500
    assert not list(own_home.glob("output/assets/.*"))
