"""The commands that build, install and diagnose Axiom itself."""

import subprocess
from argparse import Namespace

from ..core.errors import AxiomError
from ..core.home import folder
from .application import Application, blender_environment, inspect_blender, run_blender
from .bundle import build_zip
from .doctor import diagnose
from .output import DONE, FAILED, Output
from .platforms import BUNDLED_PYTHONS, PLATFORMS

_SHOW_SIDEBAR = "import bpy; bpy.ops.axiom.show_sidebar()"


def _inspect_supported(given: str | None) -> Application:
    blender = inspect_blender(given)
    if blender.platform == "windows-arm64":
        raise AxiomError(
            "Axiom has no zip for the Arm build of Blender on Windows, since some of its packages are not made for it. "
            "Install Blender's x64 build, which Windows 11 on Arm also runs, and name it with --blender PATH."
        )
    if blender.platform not in PLATFORMS:
        raise AxiomError(f"Axiom has no zip for {blender.platform}. It has them for {', '.join(PLATFORMS)}.")
    return blender


def build_command(options: Namespace, output: Output) -> int:
    platforms = options.platform or [name for name, platform in PLATFORMS.items() if platform.is_built_by_default]
    pythons = list(BUNDLED_PYTHONS)
    if options.blender:
        blender = _inspect_supported(options.blender)
        platforms, pythons = [blender.platform], [blender.python]
    for platform in platforms:
        output.note(f"Building for {platform}")
        path = build_zip(platform, pythons, options.output)
        size = path.stat().st_size
        built = {"platform": platform, "python": pythons, "file": str(path), "bytes": size}
        output.result(built, f"{path} ({size / 1e6:.0f} MB)")
    return DONE


def open_command(options: Namespace, output: Output) -> int:
    if options.file and not options.file.is_file():
        raise AxiomError(f"There is no file {options.file}.")
    blender = _inspect_supported(options.blender)
    output.note(f"Building Axiom for Blender {blender.version}")
    archive = build_zip(blender.platform, [blender.python], folder("cache", "extension"))
    output.note("Installing it")
    install = ("--command", "extension", "install-file", "--repo", "user_default", "--enable", str(archive))
    done = run_blender(blender.path, *install)
    if done.returncode or "STATUS" not in done.stdout:
        raise AxiomError(f"Blender could not install {archive}: {(done.stdout + done.stderr).strip()[-500:]}")
    output.result({"status": "ok", "blender": blender.path, "version": blender.version}, f"Opening {blender.path}")
    files = [str(options.file)] if options.file else []
    command = [blender.path, *files, "--python-expr", _SHOW_SIDEBAR]
    return FAILED if subprocess.call(command, env=blender_environment()) else DONE


def doctor_command(options: Namespace, output: Output) -> int:
    status = DONE
    for check in diagnose(options.blender):
        output.result(vars(check), f"{check.status:8}{check.check}: {check.message}")
        status = FAILED if check.status == "error" else status
    return status
