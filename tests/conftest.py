import atexit
import os
import shutil

import bpy
import pytest
from axiom.axiom_addon.execution import transaction
from axiom.axiom_addon.execution.memory import CallerMemory
from axiom.axiom_addon.findings import runner, step
from axiom.axiom_addon.inspection.context import forget_freed_scene
from axiom.axiom_addon.session import headless
from axiom.axiom_addon.worker_link.connection import worker
from axiom.axiom_addon.worker_link.docs import docs
from axiom.core.home import folder
from axiom.storage.lesson_format import knowledge_folder
from hypothesis import HealthCheck, settings
from support import steps
from support.commands import axiom
from support.model_server import ModelServer
from support.network import closed_port
from support.window import missing_for_windows

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(exitstatus):
    atexit.register(headless.exit_process, int(exitstatus))


def pytest_runtest_setup(item):
    if item.get_closest_marker("window") and (missing := missing_for_windows()):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(missing)


@pytest.fixture(scope="session", autouse=True)
def isolated(tmp_path_factory):
    """No test may touch the user's own Axiom or keys, or find their Ollama or any real service."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("AXIOM_") and name != "AXIOM_BLENDER"]:
            patch.delenv(name)
        for name in [name for name in os.environ if name.endswith("_API_KEY")]:
            patch.delenv(name)
        patch.setenv("PYTHON_KEYRING_BACKEND", "keyring.backends.fail.Keyring")
        patch.setenv("AXIOM_HOME", str(tmp_path_factory.mktemp("axiom home é")))
        patch.setenv("OLLAMA_HOST", f"127.0.0.1:{closed_port()}")
        for name in ("AXIOM_OLLAMA_LIBRARY", "AXIOM_POLY_HAVEN_URL", "AXIOM_SKETCHFAB_URL"):
            patch.setenv(name, f"http://127.0.0.1:{closed_port()}")
        yield
        worker.close_and_wait()


@pytest.fixture(autouse=True)
def unhurried_checks(monkeypatch):
    """No test may depend on how busy the machine is."""
    monkeypatch.setattr(runner, "STEP_SECONDS", 60)
    monkeypatch.setattr(step, "BASELINE_SECONDS", 60)


@pytest.fixture(autouse=True)
def new_caller():
    steps.memory = CallerMemory()


@pytest.fixture
def scene():
    """The factory scene, with an empty undo history."""
    bpy.ops.wm.read_factory_settings()
    forget_freed_scene()
    transaction._last_recorded = None
    shutil.rmtree(knowledge_folder() / "errors", ignore_errors=True)  # One test's repairs are no hints in another.


@pytest.fixture(scope="session")
def built_docs(isolated):
    docs.search("cube", 1, wait=True)
    docs.cancel()
    return docs.reference()


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("AXIOM_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def own_home_with_docs(built_docs, own_home):
    shutil.copytree(built_docs, own_home / "cache/api" / os.path.basename(built_docs))
    return own_home


@pytest.fixture(scope="session")
def first_run(isolated, tmp_path_factory):
    """The README's first command, in a new home. It leaves a private Ollama and the tiny model there."""
    home = tmp_path_factory.mktemp("first run")
    outputs = ["--save", home / "scene.blend", "--render", home / "scene.png"]
    environment = os.environ | {"AXIOM_HOME": str(home), "HF_HOME": str(home / "hub")}
    return home, axiom("chat", "Add a red sphere at 0, 3, 0", "--yes", *outputs, env=environment)


@pytest.fixture(scope="session")
def window_cache(isolated, tmp_path_factory):
    """Windows share their wheels and the API reference, which is slow to write with no GPU."""
    cache = tmp_path_factory.mktemp("window cache")
    (cache / "wheels").symlink_to(folder("cache", "wheels"), target_is_directory=True)
    return cache


@pytest.fixture
def new_worker():
    """A worker takes its environment and its home when it starts."""
    worker.close()
    yield worker
    worker.close()


@pytest.fixture
def server():
    with ModelServer() as running:
        yield running
