"""Recovery copies and pictures, with other processes at work in the same home."""

import os
import subprocess
import sys
from pathlib import Path

import bpy
from axiom.axiom_addon.execution.recovery import KEPT_COPIES
from axiom.axiom_addon.execution.request import Request
from axiom.axiom_addon.inspection.pictures import KEPT_PICTURES, new_picture_path
from support.commands import axiom
from support.steps import call

# Another Axiom, as far as the folder can tell. Its entries sort after all real ones.
OTHER = """
import os, sys
from axiom.core.home import folder
from axiom.storage.rotation import Rotation
place, limit, label, count, ending = sys.argv[1:]
rotation = Rotation(*place.split("/"), limit=int(limit))
for number in range(int(count)):
    rotation.keep(name := f"9999-{label}-{number:03}")
    folder(*place.split("/"), name)
if ending == "crash":
    os._exit(1)
"""


def other_process(label, count, ending="exit", place="recovery", limit=KEPT_COPIES):
    command = [sys.executable, "-P", "-c", OTHER, place, str(limit), label, str(count), ending]
    assert subprocess.run(command, capture_output=True, text=True).stderr == ""


def change(**terms):
    return Path(call("create_object", type="EMPTY", **terms)["audit"]["recovery_copy"])


def kept(home, label):
    return sorted(path.name[-3:] for path in home.glob(f"recovery/9999-{label}-*"))


def test_no_other_process_removes_a_running_ones_copies_or_pictures(scene, own_home):
    copy = change()
    (picture := new_picture_path()).touch()
    for label in "ab":
        other_process(label, KEPT_COPIES + 2)
        other_process(label, KEPT_PICTURES + 2, place="output/look", limit=KEPT_PICTURES)
    assert axiom("call", "create_object", '{"type": "CONE"}').returncode == 0
    assert (copy.exists(), picture.exists()) == (True, True)
    assert len(list(own_home.glob("recovery/*"))) == 1 + KEPT_COPIES
    assert len(list(own_home.glob("output/look/*"))) < 1 + 2 * KEPT_PICTURES
    assert len(list(own_home.glob("in-use/*"))) == 1


def test_a_copy_stays_while_its_request_runs_or_it_is_the_open_file(scene, own_home):
    opened, running = change(), change(request=(request := Request("test")))
    bpy.ops.wm.open_mainfile(filepath=str(opened))
    for _ in range(2 * KEPT_COPIES + 1):
        change()
    assert (opened.exists(), running.exists(), change(request=request)) == (True, True, running)


def test_the_last_copies_of_each_crash_stay_for_a_month(own_home):
    other_process("a", 3, "crash")
    other_process("b", KEPT_COPIES, "crash")
    for label in "cd":
        other_process(label, KEPT_COPIES)
    assert (kept(own_home, "a"), kept(own_home, "b")) == (["000", "001", "002"], [f"00{n}" for n in range(3, 10)])
    for claims in own_home.glob("in-use/*"):
        os.utime(claims, (0, 0))
    other_process("e", 1)
    assert (kept(own_home, "[ab]"), list(own_home.glob("in-use/*"))) == ([], [])
