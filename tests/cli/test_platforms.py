import os

import pytest
from axiom.cli.application import find_blender
from axiom.cli.platforms import platform_of
from support.commands import axiom

pytestmark = pytest.mark.any_bpy


@pytest.mark.parametrize(
    ("build", "name"),
    [
        ("win-amd64", "windows-x64"),
        ("macosx-11.2-arm64", "macos-arm64"),
        ("macosx-11.2-x86_64", "macos-x64"),
        ("linux-x86_64", "linux-x64"),
        ("linux-aarch64", "linux-arm64"),
    ],
)
def test_the_zip_follows_the_build_of_blenders_python(build, name):
    assert platform_of(build) == name


@pytest.mark.window
@pytest.mark.skipif(os.name == "nt", reason="There, Python ignores the variable.")
def test_windows_on_arm_is_told_what_to_use(tmp_path):
    environment = os.environ | {"_PYTHON_HOST_PLATFORM": "win-arm64"}
    done = axiom("build", "--blender", find_blender(None), "--output", tmp_path, env=environment)
    assert (done.returncode, "x64 build" in done.stderr) == (1, True), done.stderr
