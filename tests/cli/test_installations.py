"""Blender as stores install it. Their folders are laid out in a new home, with scripts that start the real Blender."""

import json
import os
import shlex
import shutil
import sys

import pytest
from axiom.cli.application import find_blender, inspect_blender
from axiom.cli.installations import installed_blender
from support.commands import axiom, json_lines

pytestmark = [pytest.mark.any_bpy, pytest.mark.skipif(sys.platform != "linux", reason="It uses shell scripts.")]

IN_LIBRARY = "steamapps/common/Blender"
STEAM = f".local/share/Steam/{IN_LIBRARY}/blender"
STORE = "AppData/Local/Microsoft/WindowsApps/blender-launcher.exe"
FLATPAK = ".local/share/flatpak/exports/bin/org.blender.Blender"
# Each runs Blender as the real one does. The launcher passes on no output, and waits only for this flag.
SCRIPTS = {
    STORE: 'case " $* " in *" --background "*) exec {blender} "$@" >/dev/null 2>&1;; esac',
    FLATPAK: 'cd /; case " $* " in *" --background "*) exec {blender} "$@";; esac',
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Returns a function that puts a program in the home, where nothing else leads to a Blender."""

    for name in ("AXIOM_BLENDER", "XDG_DATA_HOME", "LOCALAPPDATA", "FLATPAK_USER_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PROGRAMFILES(X86)", str(tmp_path / "Program Files (x86)"))
    monkeypatch.setenv("FLATPAK_SYSTEM_DIR", str(tmp_path / "system"))
    if found := installed_blender():
        pytest.skip(f"{found} would be found first.")

    def put(place, script=""):
        path = tmp_path / place
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return str(path)

    return put


@pytest.fixture(scope="module")
def real_blender():
    return shlex.quote(find_blender(None))


@pytest.mark.parametrize(
    "place",
    [
        f"Program Files (x86)/Steam/{IN_LIBRARY}/blender.exe",
        f"Library/Application Support/Steam/{IN_LIBRARY}/Blender.app/Contents/MacOS/Blender",
        f".steam/steam/{IN_LIBRARY}/blender",
        STEAM,
        STORE,
        FLATPAK,
        "system/exports/bin/org.blender.Blender",
    ],
)
def test_it_is_found_where_a_store_puts_it(install, place):
    assert install(place) == find_blender(None)


def test_it_is_found_in_another_steam_library(install, tmp_path):
    program = install(f"Spiele\\é/{IN_LIBRARY}/blender")
    folders = [json.dumps(str(tmp_path / name), ensure_ascii=False) for name in ("unplugged", "Spiele\\é")]
    entries = "".join(f'\t"{number}"\n\t{{\n\t\t"path"\t\t{path}\n\t}}\n' for number, path in enumerate(folders))
    (steam := tmp_path / ".steam/steam/steamapps").mkdir(parents=True)
    (steam / "libraryfolders.vdf").write_text(f'"libraryfolders"\n{{\n{entries}}}\n', encoding="utf-8")
    assert find_blender(None) == program


def test_one_that_serves_every_command_is_preferred(install):
    install(STORE)
    install(FLATPAK)
    assert install(STEAM) == find_blender(None)


@pytest.mark.parametrize(
    ("place", "cause"), [(STORE, "Microsoft Store"), (FLATPAK, "Flatpak")], ids=["store", "flatpak"]
)
def test_a_command_says_why_it_cannot_use_it(install, place, cause):
    done = axiom("tools", "--blender", install(place))
    assert (done.returncode, cause in done.stderr, "`axiom open`" in done.stderr) == (1, True, True)


@pytest.mark.window
def test_the_stores_blender_answers_through_its_launcher(real_blender, install):
    install(STORE, SCRIPTS[STORE].format(blender=real_blender))
    assert inspect_blender(None).platform.startswith("linux-")


@pytest.mark.window
@pytest.mark.full
def test_doctor_says_what_a_flatpak_serves(real_blender, install):
    install(FLATPAK, SCRIPTS[FLATPAK].format(blender=real_blender))
    (line,) = [line for line in json_lines(axiom("doctor", "--json")) if line["check"] == "Blender"]
    assert (line["status"], "not the commands" in line["message"]) == ("ok", True)


@pytest.mark.window
@pytest.mark.downloads
@pytest.mark.full
@pytest.mark.parametrize("place", SCRIPTS, ids=["store", "flatpak"])
def test_open_installs_axiom(real_blender, install, share_wheels, tmp_path, place):
    program = install(place, SCRIPTS[place].format(blender=real_blender))
    (profile := tmp_path / "profile").mkdir()
    home = share_wheels(tmp_path / "axiom")
    done = axiom("open", "--json", env=os.environ | {"AXIOM_HOME": str(home), "BLENDER_USER_RESOURCES": str(profile)})
    assert (done.returncode, json_lines(done)[0].get("blender")) == (0, program), done.stdout + done.stderr
    assert b"bl_ext.user_default.axiom" in (profile / "config/userpref.blend").read_bytes()
    shutil.rmtree(profile)
