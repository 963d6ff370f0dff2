"""Makes the extension's zip for one platform, with the worker's wheels inside."""

import fnmatch
import hashlib
import json
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from ..core.errors import AxiomError
from ..core.home import PACKAGE_ROOT, folder, manifest, scratch_name
from .platforms import PLATFORMS
from .wheel_names import name_wheels

LOCK = Path(__file__).with_name("wheels.lock")
_MANIFEST = "blender_manifest.toml"


def pinned_requirements(platform: str, python: str) -> list[str]:
    """Returns the lock's lines that apply to the target. pip would evaluate their markers for this computer instead."""
    target = PLATFORMS[platform]
    environment = {
        "sys_platform": target.sys_platform,
        "platform_system": target.platform_system,
        "platform_machine": target.platform_machine,
        "os_name": "nt" if target.sys_platform == "win32" else "posix",
        "python_version": python,
        "python_full_version": f"{python}.9",
    }
    pinned = []
    for line in LOCK.read_text(encoding="utf-8").replace("\\\n", " ").splitlines():
        if line.strip() and not line.startswith("#"):
            specification, _, hashes = line.partition("--hash")
            requirement = Requirement(specification.strip())
            if not requirement.marker or requirement.marker.evaluate(environment):
                pinned.append(f"{requirement.name}{requirement.specifier} --hash{hashes}")
    return pinned


def fetch_wheels(platform: str, python: str) -> list[Path]:
    requirements = "\n".join(pinned_requirements(platform, python))
    cache = folder("cache", "wheels") / f"{platform}-{python}-{hashlib.sha256(requirements.encode()).hexdigest()[:12]}"
    if not cache.is_dir():
        with tempfile.TemporaryDirectory(dir=cache.parent) as scratch:
            listing, wheels = Path(scratch, "requirements.txt"), Path(scratch, "wheels")
            listing.write_text(requirements, encoding="utf-8")
            command = [sys.executable, "-m", "pip", "download", "--quiet", "--no-deps", "--require-hashes"]
            command += [
                "--only-binary=:all:",
                f"--python-version={python}",
                f"--dest={wheels}",
                f"--requirement={listing}",
            ]
            command += [f"--platform={tag}" for tag in PLATFORMS[platform].wheel_tags]
            done = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
            if done.returncode:
                cause = done.stderr.strip().splitlines()[-1:]
                raise AxiomError(
                    f"The wheels for {platform} and Python {python} could not be fetched: {''.join(cause)}"
                )
            if not cache.is_dir():
                wheels.rename(cache)
    return sorted(cache.glob("*.whl"))


def source_files(directory: Path = PACKAGE_ROOT, patterns: Sequence[str] = ()) -> Iterator[Path]:
    """Yields the files that Blender's own build would pack, going by the manifest's exclusions."""
    patterns = patterns or manifest()["build"]["paths_exclude_pattern"]
    for path in sorted(directory.iterdir()):
        name = f"{path.name}/" if path.is_dir() else path.name
        spellings = (name, f"/{name}") if directory == PACKAGE_ROOT else (name,)
        is_excluded = any(fnmatch.fnmatchcase(spelling, pattern) for spelling in spellings for pattern in patterns)
        if not is_excluded and not (path / "pyvenv.cfg").exists():
            yield from source_files(path, patterns) if path.is_dir() else [path]


def build_zip(platform: str, pythons: Sequence[str], destination: Path) -> Path:
    fetched = {python: fetch_wheels(platform, python) for python in pythons}
    wheels = {f"wheels/{name}": wheel for name, wheel in name_wheels(fetched, PLATFORMS[platform]).items()}
    sources = {path.relative_to(PACKAGE_ROOT).as_posix(): path for path in source_files()}
    additions = (
        f"platforms = {json.dumps([platform])}\nwheels = {json.dumps([f'./{name}' for name in wheels], indent=4)}\n"
    )
    destination.mkdir(parents=True, exist_ok=True)
    target = destination / f"axiom-{manifest()['version']}-{platform}.zip"
    scratch = scratch_name(target)
    with zipfile.ZipFile(scratch, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, additions + sources.pop(_MANIFEST).read_text(encoding="utf-8"))
        for name, path in sources.items():
            archive.write(path, name)
        for name, path in wheels.items():
            archive.write(path, name, zipfile.ZIP_STORED)
    return scratch.replace(target)
