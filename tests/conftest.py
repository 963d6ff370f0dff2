import atexit
import os
import pickle
import shutil
import tempfile
from pathlib import Path

import pytest
from axiom.axiom_addon.execution.memory import CallerMemory
from axiom.axiom_addon.findings import runner, step
from axiom.axiom_addon.session import headless
from axiom.axiom_addon.worker_link.connection import worker
from axiom.axiom_addon.worker_link.docs import docs
from axiom.core.home import folder
from axiom.storage.lesson_format import knowledge_folder
from filelock import FileLock
from hypothesis import HealthCheck, settings
from support import steps
from support.commands import axiom
from support.factory_scene import load_factory_scene
from support.model_server import MODEL, ModelServer, Reply
from support.network import closed_port
from support.window import Window, missing_for_windows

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


def pytest_xdist_setupnodes():
    """Keeps the bpy module's colour profile from the test processes: the Blender application may fail to read it."""
    if "OCIO" not in os.environ:  # Importing bpy sets it without Python's knowledge.
        os.unsetenv("OCIO")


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
        patch.setenv("AXIOM_OLLAMA", "none")
        for name in ("AXIOM_OLLAMA_LIBRARY", "AXIOM_POLY_HAVEN_URL", "AXIOM_SKETCHFAB_URL", "AXIOM_CHATGPT_URL"):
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
    load_factory_scene()
    shutil.rmtree(knowledge_folder() / "errors", ignore_errors=True)  # One test's repairs are no hints in another.


@pytest.fixture(scope="session")
def shared(isolated, tmp_path_factory, worker_id):
    """A folder that all of this run's test processes see."""
    own = tmp_path_factory.getbasetemp()
    return own if worker_id == "master" else own.parent


@pytest.fixture(scope="session")
def built_docs(shared):
    """The folder of the API reference and its index, in the session's home. One process builds it for all."""
    with FileLock(shared / "docs.lock"):
        if (built := shared / "docs").exists():
            shutil.copytree(built, folder("cache", "api"), dirs_exist_ok=True)
        else:
            docs.search("cube", 1, wait=True)
            docs.cancel()
            shutil.copytree(folder("cache", "api"), built)
    return Path(docs.reference())


@pytest.fixture
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("AXIOM_HOME", str(tmp_path / "home"))
    before = worker.process
    yield tmp_path / "home"
    if worker.process is not before:  # A worker that started here would keep this home for later tests.
        worker.close()


@pytest.fixture
def own_home_with_docs(built_docs, own_home):
    shutil.copytree(built_docs, own_home / "cache/api" / built_docs.name)
    return own_home


@pytest.fixture(scope="session")
def first_run(shared):
    """The README's first command, run once in a new home. It leaves a private Ollama and the tiny model there."""
    home, outcome = shared / "first run", shared / "first run.pickle"
    with FileLock(shared / "first run.lock"):
        if not outcome.exists():
            outputs = ["--save", home / "scene.blend", "--render", home / "scene.png"]
            environment = os.environ | {"AXIOM_HOME": str(home), "HF_HOME": str(home / "hub")}
            done = axiom("chat", "Add a red sphere at 0, 3, 0", "--yes", *outputs, env=environment)
            outcome.write_bytes(pickle.dumps(done))
    return home, pickle.loads(outcome.read_bytes())


@pytest.fixture(scope="session")
def share_wheels(shared):
    """Gives a home the wheels that this run has fetched for other homes."""

    def link_to(home):
        (shared / "wheels").mkdir(exist_ok=True)
        (home / "cache").mkdir(parents=True)
        (home / "cache/wheels").symlink_to(shared / "wheels", target_is_directory=True)
        return home

    return link_to


@pytest.fixture(scope="session")
def first_window(shared, share_wheels):
    """The folder of a window that `axiom open` has set up, once for the whole run. Other windows start from it."""
    with FileLock(shared / "window.lock"):
        if not (ready := shared / "first window").exists():
            share_wheels((new := Path(tempfile.mkdtemp(dir=shared))) / "home")
            with Window(new) as window, ModelServer() as model:
                window.prepare_docs()
                model.script = [Reply("Hello.")]  # A chat makes the worker compile its packages.
                window.choose_model("compatible", MODEL, model.address_for("compatible"))
                window.do("ui.chat.draft = 'hello'; ui.chat.send()")
                window.wait_for("not ui.chat.is_busy", 300)
            new.rename(ready)
    return ready


@pytest.fixture
def new_worker():
    """A worker takes its environment and its home when it starts."""
    worker.close()
    yield worker
    worker.close()


@pytest.fixture
def server(built_docs):
    with ModelServer() as running:
        yield running
