"""A real Blender window on a virtual screen, opened by `axiom open` with a clean profile."""

import json
import os
import shutil
import subprocess
import textwrap
from contextlib import suppress
from pathlib import Path

import psutil
from axiom.cli.application import blender_environment, find_blender
from axiom.core.errors import AxiomError
from PIL import ImageChops, ImageGrab

from .commands import AXIOM, wait_until

WIDTH, HEIGHT = 1280, 800
PACKAGE = "bl_ext.user_default.axiom"
SHOW_SIDEBAR = ("--python-expr", "import bpy; bpy.ops.axiom.show_sidebar()")
# Gives the tests' code `ui.chat`, `ui.sidebars()` and `ui.redraw()`.
LOAD_UI = f"""
import types
from {PACKAGE}.axiom_addon.ui import chat, sidebars
ui = types.SimpleNamespace(chat=chat, sidebars=sidebars.sidebars, redraw=sidebars.redraw)
"""


def missing_for_windows():
    try:
        find_blender(None)
    except AxiomError as error:
        return str(error)
    return next((f"{name} is not installed" for name in ("Xvfb", "xdotool") if not shutil.which(name)), None)


class Window:
    """`like` is the folder of an earlier window. This one starts with that one's installed Axiom and its caches."""

    def __init__(self, folder, size=(WIDTH, HEIGHT), like=None, **variables):
        self.size, self.like = size, like
        self.variables = variables
        self.folder = folder
        self.log = folder / "blender.log"

    def __enter__(self):
        startup = self.folder / "profile/scripts/startup"
        startup.mkdir(parents=True)
        shutil.copy(Path(__file__).with_name("remote_control.py"), startup)
        if self.like:
            shutil.copytree(self.like / "profile/config", self.folder / "profile/config")
            shutil.copytree(self.like / "profile/extensions", self.folder / "profile/extensions", copy_function=os.link)
            shutil.copytree(self.like / "home/cache/api", self.folder / "home/cache/api")
        screen = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "{}x{}x24".format(*self.size)]
        self.screen = subprocess.Popen(screen, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
        self.environment = blender_environment() | {
            "AXIOM_HOME": str(self.folder / "home"),
            **self.variables,
            "DISPLAY": f":{self.screen.stdout.readline().strip()}",
            "WAYLAND_DISPLAY": "",
            "BLENDER_USER_RESOURCES": str(self.folder / "profile"),
            "REMOTE_CONTROL_FOLDER": str(self.folder),
            "REMOTE_CONTROL_IMPORTS": str(Path(__file__).parents[1]),
        }
        try:
            self.launch([find_blender(None), *SHOW_SIDEBAR] if self.like else [*AXIOM, "open"])
        except BaseException:
            self.__exit__()
            raise
        return self

    def start(self, command):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(command, env=self.environment, stdout=log, stderr=log)

    def launch(self, command):
        self.start(command)
        self.do(LOAD_UI, 300)
        # Smoothing edges takes much of the time of a redraw where there is no GPU.
        self.do("bpy.context.preferences.system.viewport_aa = 'OFF'")
        self.do("from support import widget_finder as finder; finder.install(); ui.redraw()")
        self.wait_for("ui.sidebars()[0].active_panel_category == 'Axiom'")

    def kill(self):
        with suppress(psutil.NoSuchProcess):
            for process in [*psutil.Process(self.process.pid).children(recursive=True), self.process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self.process.wait()

    def restart(self, *files):
        """Kills Blender, as a crash would, and starts it again."""
        self.kill()
        self.launch([find_blender(None), *files, *SHOW_SIDEBAR])

    def __exit__(self, *_):
        self.kill()
        self.screen.terminate()
        self.screen.communicate()

    def do(self, code, seconds=60):
        """Runs code in Blender, and returns its variable `result`."""
        answer = self.folder / "answer"
        (self.folder / "draft").write_text(textwrap.dedent(code), encoding="utf-8")
        (self.folder / "draft").replace(self.folder / "question")
        wait_until(lambda: answer.exists() or self.process.poll() is not None, seconds)
        assert answer.exists(), f"Blender ended:\n{self.log.read_text()}"
        content = json.loads(answer.read_text())
        answer.unlink()
        assert "error" not in content, content["error"]
        return content["value"]

    def get(self, expression):
        return self.do(f"result = {expression}")

    def wait_for(self, expression, seconds=60):
        wait_until(lambda: self.get(f"bool({expression})"), seconds, lambda: (expression, self.entries()))

    def names(self):
        return self.get("sorted(bpy.data.objects.keys())")

    def entries(self):
        return self.get("[[e.kind, e.text] for exchange in ui.chat.exchanges[-1:] for e in exchange.entries]")

    def send_input(self, *arguments):
        """Sends keys or clicks without waiting for Blender, which may be busy with a script."""
        subprocess.run(["xdotool", *map(str, arguments)], env=self.environment, check=True)

    def xdotool(self, *arguments):
        self.send_input(*arguments)
        for _ in range(2):  # Each answer takes a turn of Blender's event loop.
            self.do("")

    def point_at(self, x, y):
        # Blender highlights a button only once the pointer has moved within it.
        self.xdotool("mousemove", x - 2, y)
        self.xdotool("mousemove", x, y)

    def click_at(self, x, y):
        self.point_at(x, y)
        self.xdotool("click", 1)

    def _redrawn(self, wanted=None):
        self.do(f"finder.wanted = {wanted!r}; finder.drawn.clear(); ui.redraw(); finder.redraw_preferences()")
        self.wait_for("finder.drawn")
        self.do("")
        return ImageGrab.grab(xdisplay=self.environment["DISPLAY"])

    def shown(self):
        """The words in the panel, as one text."""
        self._redrawn()
        return " ".join(text.strip() for _, text in self.get("finder.widgets()") if text)

    def place_of(self, widget):
        """A widget's place on the screen. `widget` is an operator's or a property's name, or the words on it."""
        # The widget is found by the pixels that change when it is painted red, so the pointer must light up nothing.
        self.point_at(self.size[0] // 4, self.size[1] // 2)
        self.wait_for("not ui.chat.docs_progress", 300)
        self.wait_for(f"any({widget!r} in found for found in finder.widgets())")
        x, width = self.get("finder.column")
        box = None

        def is_found():
            nonlocal box
            before, marked, after = (
                self._redrawn(wanted).crop((x, 0, x + width, self.size[1])) for wanted in (None, widget, None)
            )
            box = ImageChops.difference(before, marked).getbbox()
            # Blender slides panels into place when one grows. Only at rest is the paint the one difference.
            return box and before == after

        wait_until(is_found, 30, lambda: (widget, box))
        left, top, right, bottom = box
        return x + (left + right) // 2, (top + bottom) // 2

    def click(self, widget):
        self.click_at(*self.place_of(widget))

    def type_into(self, widget, text):
        self.click(widget)
        self.xdotool("type", "--delay", 15, text)

    def type_prompt(self, text):
        self.type_into("axiom_prompt" if self.get("bpy.app.version >= (5, 2)") else "axiom_line_0", text)

    def send(self, text):
        sent = self.get("len(ui.chat.exchanges)")
        self.type_prompt(text)
        self.xdotool("key", "Return")
        self.wait_for(f"len(ui.chat.exchanges) > {sent}")

    def press_in_viewport(self, *keys):
        self.point_at(WIDTH // 4, HEIGHT // 2)
        self.xdotool("key", *keys)

    def prepare_docs(self):
        """Builds the API reference in one go. Between redraws, as for a user, it takes minutes with no GPU."""
        self.do(f"from {PACKAGE}.axiom_addon.worker_link.docs import docs; docs.search('cube', 1, wait=True)", 600)

    def choose_model(self, provider, model, address):
        self.do(f"""
            preferences = bpy.context.preferences.addons['{PACKAGE}'].preferences
            preferences.provider, preferences.model, preferences.address = {provider!r}, {model!r}, {address!r}
        """)

    def screenshot(self, path):
        ImageGrab.grab(xdisplay=self.environment["DISPLAY"]).save(path)
