"""Where installers and stores put Blender."""

import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

# Windows lets no other program start the Store's blender.exe, and offers only this.
LAUNCHER = "blender-launcher.exe"
FLATPAK = "org.blender.Blender"
_PROGRAMS = ("blender.exe", "Blender.app/Contents/MacOS/Blender", "blender")


def installed_blender() -> str | None:
    """The best Blender on this computer. The Store's and Flatpak's come last, since they serve only some commands."""
    usual = [
        *Path(os.environ.get("PROGRAMFILES", "C:/Program Files")).glob("Blender Foundation/Blender*/blender.exe"),
        *Path("/Applications").glob("Blender*.app/Contents/MacOS/Blender"),
        *Path.home().glob("Applications/Blender*.app/Contents/MacOS/Blender"),
        *Path("/opt").glob("blender*/blender"),
    ]
    candidates: list[str | Path] = [
        "blender",
        *sorted(usual, key=lambda path: [int(part) for part in re.findall(r"\d+", str(path))], reverse=True),
        *(library / "steamapps/common/Blender" / name for library in _steam_libraries() for name in _PROGRAMS),
        Path(os.environ.get("LOCALAPPDATA") or Path.home() / "AppData/Local", "Microsoft/WindowsApps", LAUNCHER),
        Path(os.environ.get("FLATPAK_USER_DIR") or _data_folder() / "flatpak", "exports/bin", FLATPAK),
        Path(os.environ.get("FLATPAK_SYSTEM_DIR") or "/var/lib/flatpak", "exports/bin", FLATPAK),
    ]
    return next(filter(None, (shutil.which(str(candidate)) for candidate in candidates)), None)


def _data_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")


def _steam_libraries() -> Iterator[Path]:
    for steam in _steam_folders():
        yield steam
        with suppress(OSError):
            listing = (steam / "steamapps/libraryfolders.vdf").read_text(encoding="utf-8", errors="replace")
            for quoted in re.findall(r'"path"\s+"(.+)"', listing):
                yield Path(re.sub(r"\\(.)", r"\1", quoted))


def _steam_folders() -> Iterator[Path]:
    """Leaves out a Steam that is itself sandboxed: started from outside, its Blender would have other preferences."""
    if sys.platform == "win32":
        import winreg

        with suppress(OSError), winreg.OpenKey(winreg.HKEY_CURRENT_USER, r"Software\Valve\Steam") as key:
            yield Path(winreg.QueryValueEx(key, "SteamPath")[0])
    yield Path(os.environ.get("PROGRAMFILES(X86)", "C:/Program Files (x86)"), "Steam")
    yield Path.home() / "Library/Application Support/Steam"
    yield Path.home() / ".steam/steam"
    yield _data_folder() / "Steam"
