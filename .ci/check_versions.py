"""Fails unless this environment has the very versions of the packages that the Linux zip bundles."""

import platform
import sys
from importlib.metadata import version

from axiom.cli.bundle import pinned_requirements

target = "linux-arm64" if platform.machine() == "aarch64" else "linux-x64"
lines = pinned_requirements(target, f"{sys.version_info.major}.{sys.version_info.minor}")
pins = dict(line.split()[0].split("==") for line in lines)
if differing := [f"{name} {version(name)}, not {pinned}" for name, pinned in pins.items() if version(name) != pinned]:
    sys.exit(f"{sys.prefix} differs from cli/wheels.lock: {'; '.join(differing)}")
