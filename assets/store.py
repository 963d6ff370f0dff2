"""The folder of downloaded and unpacked packages. Each appears there whole and checked, or not at all."""

import asyncio
import shutil
import stat
import time
import zipfile
import zlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from ..core.errors import AxiomError
from ..core.home import folder, scratch_name
from ..core.report import Json
from . import packages

OnProgress = Callable[[str, float | None], None]
CHUNK_BYTES = 2**18
_ABANDONED_SECONDS = 24 * 3_600
_UTF8_FLAG = 0x800
# zipfile unpacks the other kinds with no bound on its memory.
_COMPRESSIONS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_UNUSUAL = "The archive has a password or an unusual compression. Unpack it yourself, and give its folder."


async def find(name: str) -> tuple[Path, Json | None]:
    """The folder of the package, and its manifest if it is stored already.

    Scenes go on using these files, so they are not in the cache folder, which is safe to delete. A package that has
    changed is left alone, since the artist may have painted on it, and the download gets a numbered folder instead.
    """
    target, number = folder("output", "assets") / name, 1
    while target.exists():
        with suppress(AxiomError, OSError):
            if asset := await asyncio.to_thread(packages.verified_manifest, target):
                return target, asset
        number += 1
        target = target.with_name(f"{name}.{number}")
    return target, None


@asynccontextmanager
async def building(target: Path, asset: Json) -> AsyncIterator[Path]:
    """Yields a temporary folder to fill, then checks the package in it and renames the folder to `target`."""
    for leftover in target.parent.glob(".*"):  # From a worker that was killed.
        with suppress(OSError):
            if time.time() - leftover.stat().st_mtime > _ABANDONED_SECONDS:
                shutil.rmtree(leftover)
    (scratch := scratch_name(target)).mkdir()
    try:
        yield scratch
        await asyncio.to_thread(_check, scratch, asset)
        if not target.exists():  # Otherwise another Blender was quicker, and may be using its copy.
            scratch.rename(target)
    except OSError as error:
        raise AxiomError(f"The asset cannot be stored in {target.parent}: {error.strerror}.") from None
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def _check(root: Path, asset: Json) -> None:
    if not (found := packages.contents(packages.list_files(root))):
        raise AxiomError(f"{asset['name']} holds no glTF or OBJ model, texture set or HDRI.")
    for model in (path for kind, path, _ in found if kind == "MODEL"):
        packages.files_of_model(model, root)
    packages.write_manifest(root, asset)


def _name_of(member: zipfile.ZipInfo) -> str:
    with suppress(UnicodeError):
        if not member.flag_bits & _UTF8_FLAG:  # macOS writes UTF-8 without saying so.
            return member.filename.encode("cp437").decode()
    return member.filename


async def unpack(archive: Path, root: Path, limit: float, on_progress: OnProgress) -> None:
    try:
        with zipfile.ZipFile(archive) as opened:
            if len(members := opened.infolist()) > packages.MAX_FILES:
                raise AxiomError(f"The archive has {len(members):,} files, and the limit is {packages.MAX_FILES:,}.")
            # zipfile never gives more of a member than the size that it states.
            if (total := sum(member.file_size for member in members)) > limit:
                raise packages.too_large("Unpacked, the archive", total, limit)
            places = [packages.inside(root, _name_of(member), "The archive") for member in members]
            if any(member.compress_type not in _COMPRESSIONS for member in members):
                raise AxiomError(_UNUSUAL)
            if link := next((member for member in members if stat.S_ISLNK(member.external_attr >> 16)), None):
                raise AxiomError(f"{link.filename[:120]!r} in the archive is a link, so the archive was refused.")
            done = 0
            for member, place in zip(members, places, strict=True):
                if member.filename.endswith(("/", "\\")):
                    continue
                place.parent.mkdir(parents=True, exist_ok=True)
                with opened.open(member) as source, place.open("wb") as file:
                    while chunk := source.read(CHUNK_BYTES):
                        done += file.write(chunk)
                        on_progress("Unpacking", done / total)
                        await asyncio.sleep(0)  # Lets the task be cancelled.
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError) as error:
        raise AxiomError(f"The archive is damaged, or fails its checksum: {str(error)[:200]}") from None
    except (RuntimeError, NotImplementedError):
        raise AxiomError(_UNUSUAL) from None
