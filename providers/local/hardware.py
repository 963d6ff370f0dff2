"""What a local model runs on, and how to get it onto a graphics card."""

import platform
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil

from ..ollama_server import OllamaServer
from .install import own_program_has_cuda
from .server import is_own

_IS_APPLE_SILICON = sys.platform == "darwin" and platform.machine() == "arm64"
# macOS lets the GPU have this share of the memory.
_APPLE_GPU_SHARE = 2 / 3
_ALMOST_ALL = 0.95
_NVIDIA_QUERY = ("nvidia-smi", "--query-gpu=memory.total", "--format=csv,noheader,nounits")

ON_CPU = "The model runs on the CPU, so a reply can take minutes."
INSTALL_FOR_GPU = "The Ollama that Axiom set up cannot use a graphics card here. Install the one from ollama.com."
CHECK_GPU = "If that computer has a graphics card, update its driver and Ollama, and see docs.ollama.com/gpu."


def memory_gb() -> float:
    return psutil.virtual_memory().total / 2**30


def graphics_memory_gb() -> float:
    """The memory of the largest graphics card, or 0. Only NVIDIA's, Apple's, and AMD's on Linux are seen."""
    if _IS_APPLE_SILICON:
        return memory_gb() * _APPLE_GPU_SHARE
    sizes = [0.0]
    with suppress(OSError, ValueError):
        sizes += [int(path.read_text()) / 2**30 for path in Path("/sys/class/drm").glob("*/device/mem_info_vram_total")]
    with suppress(OSError, ValueError, subprocess.SubprocessError):
        listed = subprocess.run(_NVIDIA_QUERY, capture_output=True, text=True, timeout=5, check=True).stdout
        sizes += [float(mebibytes) / 1024 for mebibytes in listed.split()]
    return max(sizes)


def lacks_gpu_support(server: OllamaServer | None) -> bool:
    """conda-forge builds Ollama for Apple's GPUs, and for NVIDIA's on Linux. With no server, that is what would run."""
    return (not server or is_own(server)) and not (_IS_APPLE_SILICON or own_program_has_cuda())


def advice_on_speed(server: OllamaServer, gpu_share: float | None) -> list[str]:
    """The sentences for a model that has this share on a graphics card."""
    if gpu_share is None or gpu_share > _ALMOST_ALL:
        return []
    if gpu_share:
        return [f"Only {gpu_share:.0%} of the model fits on the graphics card. A smaller one would be much quicker."]
    return [ON_CPU, INSTALL_FOR_GPU if lacks_gpu_support(server) else CHECK_GPU]
