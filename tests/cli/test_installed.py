"""Axiom as users get it, in interpreters that know nothing of the checkout."""

import functools
import importlib.metadata
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import bpy
import pytest
from axiom.core.home import PACKAGE_ROOT
from support.commands import axiom, json_lines
from support.model_server import MODEL, Reply, calling
from support.red_ball import check_repair_to_red_ball
from uv import find_uv_bin

pytestmark = pytest.mark.downloads

BPY = f"bpy=={importlib.metadata.version('bpy')}"
# Each chooses wheels wrongly, in its own way. They need Python 3.11, so they are tested along with the last 4.2.
EARLY_RELEASES = ["bpy==4.2.0", "bpy==4.3.0"] if bpy.app.version < (4, 3) else []
USE_THE_EXTENSION = """
import bpy, os, sys, time
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)
preferences = bpy.context.preferences.addons["bl_ext.user_default.axiom"].preferences
preferences.provider, preferences.model, preferences.address = "compatible", sys.argv[2], sys.argv[3]
bpy.context.window_manager.axiom_prompt = "add a cone"
bpy.ops.axiom.send()
chat = sys.modules["bl_ext.user_default.axiom.axiom_addon.ui.chat"].chat
while chat.tick() and chat.is_busy:
    time.sleep(0.005)
loaded = {"axiom", "openai", "httpx2", "docutils", "pydantic"} & set(sys.modules)
print("RESULT", "Cone" in bpy.data.objects, chat.exchanges[0].entries[-1].text, sorted(loaded), flush=True)
os._exit(0)
"""


def uv(*arguments):
    environment = {name: value for name, value in os.environ.items() if name != "UV_PROJECT_ENVIRONMENT"}
    subprocess.run([find_uv_bin(), "--quiet", *map(str, arguments)], check=True, env=environment)


def new_environment(folder, *requirements):
    """Returns the folder of its programs."""
    uv("venv", "--python", sys.executable, folder)
    uv("pip", "install", "--python", folder, *requirements)
    return folder / ("Scripts" if os.name == "nt" else "bin")


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a commit, so that uncommitted work is tested too."""
    folder = tmp_path_factory.mktemp("repository")
    git = ["git", f"--git-dir={folder / '.git'}", f"--work-tree={PACKAGE_ROOT}"]
    subprocess.run(["git", "init", "-q", folder], check=True)
    subprocess.run([*git, "add", "-A"], check=True)
    subprocess.run([*git, "-c", "user.name=Test", "-c", "user.email=test@localhost", "commit", "-qm", "."], check=True)
    return folder


@pytest.mark.any_bpy
@pytest.mark.full
def test_from_a_wheel(server, built_docs, tmp_path):
    uv("build", "--out-dir", tmp_path / "dist", PACKAGE_ROOT)
    programs = new_environment(tmp_path / "venv", *tmp_path.glob("dist/*.whl"), BPY)
    check_repair_to_red_ball(server, tmp_path, program=[programs / "axiom"])


@pytest.mark.full
@pytest.mark.any_bpy
def test_from_a_git_url(server, built_docs, tmp_path, repository):
    programs = new_environment(tmp_path / "venv", f"git+{repository.as_uri()}", BPY)
    check_repair_to_red_ball(server, tmp_path, program=[programs / "axiom"])


@pytest.fixture(scope="module")
def without_bpy(tmp_path_factory):
    folder = tmp_path_factory.mktemp("without bpy") / "venv"
    programs = new_environment(folder, PACKAGE_ROOT, BPY)
    uv("pip", "uninstall", "--python", folder, "bpy")
    return [programs / "axiom"]


@pytest.mark.window
@pytest.mark.full
def test_without_bpy_the_application_serves(server, tmp_path, without_bpy):
    check_repair_to_red_ball(server, tmp_path, program=without_bpy)


@pytest.mark.any_bpy
@pytest.mark.full
def test_without_bpy_or_an_application_it_says_what_is_missing(without_bpy, tmp_path):
    done = axiom("tools", program=without_bpy, env=os.environ | {"AXIOM_BLENDER": str(tmp_path / "blender")})
    assert (done.returncode, "Python 3.11 or 3.13" in done.stderr) == (1, True)


@pytest.fixture(scope="module")
def build(tmp_path_factory, share_wheels):
    """Runs `axiom build`, and returns the zip of each platform."""
    folder = tmp_path_factory.mktemp("zips")
    environment = os.environ | {"AXIOM_HOME": str(share_wheels(folder / "home"))}

    @functools.cache
    def run(*flags):
        done = axiom("build", "--json", *flags, "--output", folder, env=environment)
        assert done.returncode == 0, done.stderr
        return {line["platform"]: Path(line["file"]) for line in json_lines(done)}

    yield run
    shutil.rmtree(folder)


@pytest.mark.full
@pytest.mark.any_bpy
@pytest.mark.parametrize(
    ("platform", "tag"),
    [("windows-x64", "win_amd64"), ("macos-arm64", "arm64"), ("macos-x64", "x86_64"), ("linux-x64", "manylinux")],
)
def test_each_zip_is_valid_and_has_wheels_for_both_pythons(build, platform, tag):
    check_zip(build(), platform, tag)


def test_one_zip_is_valid_and_has_wheels_for_both_pythons(build):
    check_zip(build("--platform", "linux-x64"), "linux-x64", "manylinux")


def check_zip(zips, platform, tag):
    validator = next(Path(bpy.utils.system_resource("SCRIPTS")).rglob("blender_ext.py"))
    subprocess.run([sys.executable, validator, "validate", zips[platform]], check=True)
    with zipfile.ZipFile(zips[platform]) as archive:
        manifest, files = tomllib.loads(archive.read("blender_manifest.toml").decode()), archive.namelist()
    wheels = [name for name in files if name.endswith(".whl")]
    assert (manifest["platforms"], manifest["wheels"]) == ([platform], [f"./{name}" for name in wheels])
    native = [name for name in wheels if "pydantic_core" in name and tag in name]
    assert [name.split("-")[-3] for name in native] == ["cp311", "cp313"]
    assert not [name for name in files if name.startswith((".", "tests/", "wheels/numpy"))]


@pytest.mark.skipif(sys.platform != "linux", reason="It installs the Linux zip.")
@pytest.mark.full
@pytest.mark.parametrize("blender", [BPY, *EARLY_RELEASES])
def test_the_zip_works_where_axiom_is_not_installed(build, server, tmp_path, own_home_with_docs, blender):
    zips = build("--platform", "linux-x64")
    programs = new_environment(tmp_path / "venv", blender)
    server.script = [calling("create_object", type="CONE"), Reply("Done.")]
    (tmp_path / "profile").mkdir()
    done = axiom(
        *("-c", USE_THE_EXTENSION, zips["linux-x64"], MODEL, server.address_for("compatible")),
        program=[programs / "python"],
        cwd=tmp_path,
        env=os.environ | {"BLENDER_USER_RESOURCES": str(tmp_path / "profile")},
    )
    assert "RESULT True Done. []" in done.stdout, done.stdout + done.stderr
