import base64
import io
import json
import os
import subprocess
import sys
import time

from PIL import Image

AXIOM = [sys.executable, "-P", "-c", "from axiom.cli.main import main; main()"]


def axiom(*arguments, program=AXIOM, input="", env=os.environ, **options):
    """Runs a command. Without `env` it would inherit OCIO, which bpy sets and another Blender may fail to read."""
    command = [*map(str, program), *map(str, arguments)]
    return subprocess.run(command, input=input, capture_output=True, encoding="utf-8", timeout=600, env=env, **options)


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def wait_until(condition, seconds=60, explain=lambda: "it never happened"):
    give_up_at = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < give_up_at, explain()
        time.sleep(0.01)


def red_share(path):
    """The part of a picture that is plainly red."""
    content = Image.open(path).convert("RGB").tobytes()
    pixels = list(zip(content[0::3], content[1::3], content[2::3], strict=True))
    return sum(red > 80 and red > 2 * max(green, blue) for red, green, blue in pixels) / len(pixels)


def decoded(picture):
    """A report's picture, as something that Pillow and `red_share` can open."""
    return io.BytesIO(base64.b64decode(picture))
