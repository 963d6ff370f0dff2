"""The platforms that get a zip, under Blender's names for them."""

from dataclasses import dataclass

BUNDLED_PYTHONS = ("3.11", "3.13")  # Blender 4.2 to 5.0, and 5.1 on.


@dataclass(frozen=True)
class Platform:
    # The newest wheel tags that every supported system of this kind can load.
    wheel_tags: tuple[str, ...]
    # For the markers in wheels.lock.
    sys_platform: str
    platform_system: str
    platform_machine: str
    is_built_by_default: bool = True


def _linux(machine: str, *, is_built_by_default: bool) -> Platform:
    tags = (*(f"manylinux_2_{minor}_{machine}" for minor in range(28, 16, -1)), f"manylinux2014_{machine}")
    return Platform(tags, "linux", "Linux", machine, is_built_by_default)


# Windows on Arm is missing because litellm, tiktoken and fastuuid have no wheels for it, nor PyYAML on Python 3.11.
PLATFORMS = {
    "windows-x64": Platform(("win_amd64",), "win32", "Windows", "AMD64"),
    "macos-arm64": Platform(("macosx_11_0_arm64",), "darwin", "Darwin", "arm64"),
    "macos-x64": Platform(("macosx_11_0_x86_64",), "darwin", "Darwin", "x86_64"),
    "linux-x64": _linux("x86_64", is_built_by_default=True),
    "linux-arm64": _linux("aarch64", is_built_by_default=False),
}


def platform_of(build: str) -> str:
    """Blender's name for a `sysconfig.get_platform()`. Under emulation, `platform.machine()` can name the host's."""
    words = {"win": "windows", "macosx": "macos", "amd64": "x64", "x86_64": "x64", "aarch64": "arm64"}
    parts = [words.get(part, part) for part in build.split("-")]
    return f"{parts[0]}-{parts[-1]}"
