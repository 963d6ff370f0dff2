"""Names the wheels in a zip so that every Blender picks the right ones. Blender goes by a wheel's file name alone."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from .platforms import Platform


def name_wheels(wheels_by_python: Mapping[str, Sequence[Path]], platform: Platform) -> dict[str, Path]:
    """Returns each wheel once, under its name in the zip. The oldest Python must come first."""
    oldest = next(iter(wheels_by_python))
    named = {}
    for wheel in {wheel.name: wheel for wheels in wheels_by_python.values() for wheel in wheels}.values():
        pythons = [python for python, wheels in wheels_by_python.items() if wheel.name in (w.name for w in wheels)]
        package, version, *build, python_tag, abi, systems = wheel.stem.split("-")
        if oldest not in pythons:
            # Blender 4.2.0 ignores Python tags, and takes the name that sorts last. A digit sorts before a tag.
            build = ["0"]
        if abi == "abi3":
            # Blender 4.3.0 skips a wheel that names only an older Python, although this kind runs on later ones.
            python_tag = ".".join(f"cp{python.replace('.', '')}" for python in pythons)
        if not systems.endswith(("any", platform.platform_machine.lower())):
            # Blender 4.2.0 wants the processor at the end, and so skips a Mac's universal2 wheels.
            systems += f".{platform.wheel_tags[0]}"
        named["-".join([package, version, *build, python_tag, abi, systems]) + ".whl"] = wheel
    return named
