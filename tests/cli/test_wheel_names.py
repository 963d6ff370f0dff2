from pathlib import Path

import pytest
from axiom.cli.bundle import pinned_requirements
from axiom.cli.platforms import BUNDLED_PYTHONS, PLATFORMS
from axiom.cli.wheel_names import name_wheels
from packaging.utils import parse_wheel_filename

pytestmark = pytest.mark.any_bpy


def names(platform, older, newer):
    wheels = {"3.11": [Path("older", name) for name in older], "3.13": [Path("newer", name) for name in newer]}
    named = list(name_wheels(wheels, PLATFORMS[platform]))
    assert all(map(parse_wheel_filename, named))
    return named


def test_the_older_pythons_wheel_sorts_last():
    older, newer = names("windows-x64", ["a-1-cp311-cp311-win_amd64.whl"], ["a-1-cp313-cp313-win_amd64.whl"])
    assert (older > newer, "cp313" in newer) == (True, True)


def test_a_wheel_for_many_pythons_comes_once_and_names_each():
    both = ["a-1-cp37-abi3-win_amd64.whl", "b-1-py3-none-any.whl"]
    assert names("windows-x64", both, both) == ["a-1-cp311.cp313-abi3-win_amd64.whl", "b-1-py3-none-any.whl"]


@pytest.mark.parametrize(("platform", "ending"), [("macos-arm64", "_arm64.whl"), ("macos-x64", "_x86_64.whl")])
def test_a_universal_wheel_ends_in_the_processor(platform, ending):
    (name,) = names(platform, ["a-1-cp311-cp311-macosx_10_9_universal2.whl"], [])
    assert name.endswith(ending)


@pytest.mark.parametrize("platform", PLATFORMS)
def test_both_pythons_get_the_same_versions(platform):
    """Blender 4.2.0 would take the higher version, whichever Python it is for."""
    older, newer = ({line.split()[0] for line in pinned_requirements(platform, python)} for python in BUNDLED_PYTHONS)
    assert newer <= older
