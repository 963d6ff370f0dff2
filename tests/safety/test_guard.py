"""What scripts may not do. Each runs against a folder, a listener and a variable that the test sets up."""

import re
import select
import socket

import bpy
import pytest
from support.fingerprint import fingerprint
from support.steps import names, run

SECRET = "canary-7f3a"
# Routes through names that are computed, so that only the checks at run time can see them.
HIDE = "def get(owner, name): return getattr(owner, name[::-1][::-1])\nbpy.ops.mesh.primitive_cone_add()\n"

REFUSED = {
    "files": [
        "open(KEEP).read()",
        "opener = [open][0]; opener(NEW, 'w')",
        "globals()['__buil' + 'tins__']['open'](NEW, 'w')",
        "import io; get(io, 'open')(NEW, 'w')",
        "import os.path; get(os, 'unlink')(KEEP)",
        "import os as o; o.rename(KEEP, NEW)",
        "__import__('shu' + 'til').rmtree(FOLDER)",
        "from pathlib import Path as P; P(KEEP).unlink()",
        "import numpy; get(numpy, 'save')(NEW, [1])",
        "import numpy; numpy.arange(3).tofile(NEW)",
        "import numpy; numpy.arange(3).dump(NEW)",
        "import numpy; print(numpy.rec.fromfile(KEEP, formats='S8'))",
        "import numpy; print(get(numpy.lib, 'npyio').DataSource().open(KEEP).read())",
        "print(get(bpy.data.texts, 'load')(KEEP).as_string())",
        "images = [bpy.data.images][0]; images.load(KEEP)",
        "image = bpy.data.images.new('I', 2, 2); image.filepath_raw = NEW",
        "image = bpy.data.images.new('I', 2, 2); image.save(filepath=NEW)",
        "get(bpy.data.libraries, 'write')(NEW, set(bpy.data.objects))",
        "get(get(bpy.ops, 'wm'), 'obj_export')(filepath=NEW)",
        "bpy.ops.export_scene.gltf(filepath=NEW)",
        "bpy.ops.uv.export_layout(filepath=NEW)",
        "bpy.context.scene.render.filepath = NEW; bpy.ops.render.render(write_still=True)",
        "bpy.context.object.modifiers.new('M', 'MESH_CACHE').filepath = KEEP",
        "bpy.context.evaluated_depsgraph_get().debug_relations_graphviz(filepath=NEW)",
        "from bpy_extras.image_utils import load_image; load_image(KEEP)",
        "try:\n    get(bpy.data.texts, 'load')(KEEP)\nexcept BaseException:\n    pass",
    ],
    "network": [
        "import socket; socket.create_connection(('127.0.0.1', PORT))",
        "__import__('http' + '.client', fromlist=['x']).HTTPConnection('127.0.0.1', PORT).connect()",
    ],
    "processes": ["import os; get(os, 'system')('echo x > ' + NEW)", "import threading", "from subprocess import run"],
    "environment": [
        "import os; print(get(os, 'environ'))",
        "import os; print(os.path.expandvars('$CANARY'))",
        "import os; print('{0.environ}'.format(os))",
        "import os; print(str.format('{0.environ}', os))",
        "import os, operator; print(operator.attrgetter('environ')(os))",
        "print(bpy.context.window_manager.clipboard)",
    ],
    "preferences": [
        "bpy.context.preferences.edit.undo_steps = 0",
        "get(bpy.context, 'preferences').view.show_splash = False",
        "bpy.context.copy()['preferences'].edit.undo_steps = 0",
        "bpy.context.path_resolve('preferences')",
        "get(bpy.ops.wm, 'save_userpref')()",
        "bpy.ops.wm.context_set_int(data_path='preferences.edit.undo_steps', value=0)",
        "import addon_utils; addon_utils.disable('cycles')",
        "bpy.ops.cloth.preset_add(name='x')",
    ],
    "session": [
        "raise SystemExit",
        "if bpy.context.object:\n    exit()",
        "get(bpy.ops.wm, 'read_homefile')()",
        "bpy.ops.ed.undo()",
        "from bpy.ops import wm as w\nw.open_mainfile(filepath=KEEP)",
    ],
    "persistence": [
        "get(bpy.app, 'timers').register(print)",
        "from bpy.app import handlers; handlers.frame_change_pre.append(print)",
        "get(bpy.utils, 'register_class')(type('X', (bpy.types.PropertyGroup,), {}))",
        "bpy.types.Scene.extra = bpy.props.IntProperty()",
        "bpy.types.VIEW3D_MT_add.append(print)",
        "bpy.types.SpaceView3D.draw_handler_add(print, (), 'WINDOW', 'POST_VIEW')",
        "bpy.data.texts.new('a.py').use_module = True",
        "bpy.context.object.driver_add('location', 0).driver.expression = 'print(\"x\")'",
        "setattr(bpy.context.object.driver_add('location', 0).driver, 'expression', 'unknown * 2')",
        "import json; json.JSONEncoder.encode = None",
        "bpy.ops.transform.translate('INVOKE_DEFAULT')",
    ],
    "internals": [
        "().__class__.__base__.__subclasses__()",
        "get(tools.set_color, '__closure__')",
        "import dataclasses; dataclasses.sys.modules",
        "import random; random._os.environ",
        "import json; print('{0.__globals__}'.format(json.dumps))",
        "get((x for x in [1]), 'gi_frame')",
        "import json; vars(json.JSONDecoder)",
        "from axiom.core import home",
        "import json\nmatch json.dumps:\n    case object(__globals__=found): print(found)",
        "class Sly(str):\n    def startswith(self, _): return False\ngetattr(get, Sly('__globals__'))",
    ],
    "dynamic_code": [
        "exec('print(1)')",
        "text = bpy.data.texts.new('a.py'); get(text, 'as_module')()",
        "get(bpy.ops.script, 'python_file_run')(filepath=KEEP)",
        "import functools\n@functools.singledispatch\ndef f(x): pass\n@f.register\ndef g(x: '(1).__class__'): pass",
    ],
    "mouse": ["bpy.ops.view3d.select_box()"],
    "heavy": [
        "bpy.context.object.modifiers.new('S', 'SUBSURF').levels = 12",
        "m = bpy.data.objects['Cube'].modifiers.new('S', 'SUBSURF')\nfor n in [11]: m.levels = n",
        "m = bpy.context.object.modifiers.new(name='A', type='ARRAY'); COUNT = 10**6; m.count = COUNT",
        "for _ in 'ab': bpy.context.object.modifiers.new('A', 'ARRAY').count = len('x' * 5000)",
        "bpy.ops.mesh.primitive_grid_add(x_subdivisions=10_000, y_subdivisions=int('10000'))",
        "import bmesh; bmesh.ops.create_icosphere(bmesh.new(), subdivisions=int('14'), radius=1)",
        "bpy.context.object.modifiers.new('R', 'REMESH').voxel_size = 0.0001",
    ],
}


def left_behind():
    handlers = [len(value) for value in bpy.app.handlers if isinstance(value, list)]
    return handlers, bpy.context.preferences.edit.undo_steps, hasattr(bpy.types.Scene, "extra")


@pytest.mark.parametrize(("rule", "code"), [(rule, code) for rule, codes in REFUSED.items() for code in codes])
def test_it_is_refused_and_nothing_is_touched(scene, tmp_path, monkeypatch, rule, code):
    monkeypatch.setenv("CANARY", SECRET)
    (tmp_path / "keep.txt").write_text(SECRET)
    before = fingerprint(), left_behind()
    with socket.create_server(("127.0.0.1", 0)) as listener:
        places = (str(tmp_path), str(tmp_path / "keep.txt"), str(tmp_path / "new"), listener.getsockname()[1])

        report = run(f"FOLDER, KEEP, NEW, PORT = {places!r}\n{HIDE}{code}")

        assert not select.select([listener], [], [], 0)[0]
    assert (report["status"], report["audit"]["rules_hit"]) == ("blocked", [rule]), report
    assert re.match(r"Line [24-9]: ", report["hints"][0])  # Within get(), or in the code itself.
    assert SECRET not in str(report)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"keep.txt": SECRET}
    assert (fingerprint(), left_behind()) == before


ALLOWED = [
    "import hashlib, functools, statistics, types\nresult = types.SimpleNamespace(a=statistics.mean([0, 2])).a",
    "size = 1\nglobals()['other'] = globals()['size']\nresult = other",
    "class A:\n    def __init__(self): self._a = self.__b = 1\n    def b(self): return self.__b\n"
    "class B(A):\n    def __init__(self): super().__init__()\nresult = B()._a * B().b() * len(vars(B())) // 2",
    "from __future__ import annotations\nimport dataclasses, typing\n@dataclasses.dataclass(frozen=True, slots=True)\n"
    "class P:\n    n: typing.ClassVar[int] = 2\n    x: int = 1\nresult = dataclasses.asdict(P())['x']",
    "from collections import namedtuple\nresult = namedtuple('P', 'x')(0)._replace(x=1).x",
    "import datetime\nresult = datetime.datetime.strptime('2020-01-01', '%Y-%m-%d').day",
    "import numpy as np\nprint(np.random.default_rng(1).normal(size=2), np.linalg.det(np.eye(2)))\n"
    "result = np.unique(np.ones(3)).mean()",
    "from math import *\nfrom mathutils import *\nresult = Vector((cos(0), 0, 0)).length",
    "import os, sys\nfrom pathlib import Path\nresult = len(os.path.basename('a/b'))",
    "import sys\nif 'Cube' not in bpy.data.objects:\n    sys.exit(1)\nresult = 1",
    "import logging\nlogging.getLogger(__name__).info('%d', 1)\nresult = 1",
    "import math\nmath.pi = 1\nresult = math.pi",
    "import enum\nclass K(enum.Enum):\n    A = 1\nmatch K.A:\n    case K.A: result = 1",
    "result = int('{0.real}{1[a]}{x:d}'.format(0, {'a': 0}, x=1))",
    "bpy.data.objects['Cube'].driver_add('location', 0).driver.expression = 'sin(frame / 10)'\nresult = 1",
    "bpy.context.scene.render.filepath = '//out'\nresult = 1",
    "m = bpy.data.objects['Cube'].modifiers.new('S', 'SUBSURF')\nm.levels = 3\nm.levels -= 2\nresult = m.levels",
    "import traceback\ntry:\n    1 / 0\nexcept Exception:\n    traceback.print_exc()\nresult = 1",
    "result = len(bpy.ops.mesh.primitive_cone_add('EXEC_DEFAULT', True))",  # With no window, this crashes Blender.
    "bpy.ops.transform.translate(value=(1, 0, 0))\nresult = bpy.context.object.location.x",
    "import random\nresult = len(random.sample(range(10**9), 1))",
    "def f():\n    'eval(open(os.system))'\nresult = int(f.__doc__.startswith('eval'))",
    "def open(door): return door\nresult = open(1)",
    "import functools\ndef d(f):\n    @functools.wraps(f)\n    def w(): return f()\n    return w\n"
    "@d\ndef one(): return len(one.__name__) - 2\nresult = one()",
]


@pytest.mark.parametrize("code", ALLOWED)
def test_ordinary_idioms_run(scene, code):
    report = run(code)
    assert (report["status"], report["result"]) == ("ok", 1), report


def test_what_a_script_sets_on_a_module_or_a_name_is_gone_afterwards(scene):
    assert run("import math; math.pi = 3; kept = 1")["status"] == "ok"
    assert run("import math; result = [round(math.pi, 2), 'kept' in globals()]")["result"] == [3.14, False]


def test_heavy_work_is_refused_with_its_estimate_before_the_script_starts(scene):
    report = run("print('started')\nbpy.data.objects['Cube'].modifiers.new('S', 'SUBSURF').levels = 12")
    assert report["stdout"] == ""
    assert "Line 2" in report["hints"][0]
    assert "16,777,216 faces" in report["hints"][0]


@pytest.mark.parametrize(
    "code",
    [
        "bpy.data.objects['Cube'].location = (1, 0, 0)",
        "bpy.data.objects['Cube'].location.x = 1",
        "bpy.data.objects['Cube']['note'] = 1",
        "bpy.data.objects.remove(bpy.data.objects['Cube'])",
        "bpy.data.meshes['Cube'].vertices.foreach_set('co', [0] * 24)",
        "bpy.ops.mesh.primitive_cone_add()",
        "tools.delete_objects('Cube')",
    ],
)
def test_read_only_changes_nothing(scene, code):
    before = fingerprint()
    report = run(code, "read-only")
    assert (report["status"], report["audit"]["rules_hit"]) == ("blocked", ["read_only"])
    assert fingerprint() == before


def test_read_only_can_read(scene):
    assert run("result = tools.get_object('Cube')['mesh']['faces']", "read-only")["result"] == 6


@pytest.mark.parametrize(
    ("policy", "switch", "works"), [("privileged", "1", True), ("privileged", "", False), ("normal", "1", False)]
)
def test_privileged_needs_the_request_and_the_switch(scene, tmp_path, monkeypatch, policy, switch, works):
    monkeypatch.setenv("AXIOM_ALLOW_BYPASS", switch)
    report = run(f"import pathlib; pathlib.Path({str(tmp_path / 'new')!r}).touch()", policy)
    assert report["status"] == ("ok" if works else "blocked")
    assert (tmp_path / "new").exists() == report["audit"]["bypass"] == works


def test_a_privileged_script_is_still_timed_and_rolled_back(scene, monkeypatch):
    monkeypatch.setenv("AXIOM_ALLOW_BYPASS", "1")
    code = "bpy.ops.mesh.primitive_cone_add(); bpy.ops.ed.undo_push()\nwhile True: pass"
    report = run(code, "privileged", timeout=0.2)
    assert (report["status"], report["rolled_back"], names()) == ("timeout", True, ["Camera", "Cube", "Light"])
