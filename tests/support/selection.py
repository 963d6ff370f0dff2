"""A pytest plugin that chooses which tests run, and in what order. It loads before bpy does."""

import os
import sys
import zlib

import pytest

# Tests start hundreds of processes. Without bytecode each would compile Blender's scripts and the SDKs again.
sys.dont_write_bytecode = False
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Each would also start a thread for each core on importing numpy, and the cores are busy with other tests.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# Below tests/, the folders and files that get the marker `any_bpy`. If they use bpy, it is only as a backdrop.
ANY_BPY = (
    "agent/",
    "assets/",
    "cli/test_eval.py",
    "core/",
    "mcp_endpoint/",
    "providers/",
    "rst_search/test_lessons.py",
    "storage/",
)


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the long tests, which are marked `full`")
    parser.addoption("--slice", metavar="K/N", help="split the tests into N slices, and run only the Kth")


def pytest_itemcollected(item):
    if item.nodeid.removeprefix("tests/").startswith(ANY_BPY):
        item.add_marker("any_bpy")


def _is_long(item):
    """Whether the default run leaves it out."""
    marker = item.get_closest_marker("full")
    if marker and "keep_one_in" in marker.kwargs:
        return _number_of(item.name) % marker.kwargs["keep_one_in"] != 0
    return marker is not None


def _number_of(name):
    """A number that looks random, and stays the same when other tests are added or removed."""
    return zlib.crc32(name.encode())


def _is_chosen(item, options):
    if _is_long(item) and not options.full:
        return False
    if options.slice:
        wanted, count = map(int, options.slice.split("/"))
        return _number_of(item.nodeid) % count == wanted - 1
    return True


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    config.hook.pytest_deselected(items=[item for item in items if not _is_chosen(item, config.option)])
    items[:] = [item for item in items if _is_chosen(item, config.option)]
    # The files that download take longest. They go first, so that no process is left alone with one at the end.
    slow_files = {item.path for item in items if item.get_closest_marker("downloads")}
    items.sort(key=lambda item: item.path not in slow_files)
