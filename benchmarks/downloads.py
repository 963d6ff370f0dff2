"""The peak memory of a download from a loopback server, by the size of the file.

uv run -p 3.13 python benchmarks/downloads.py
"""

import asyncio
import os
import tempfile
import threading
import time
import tracemalloc
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from axiom.assets.web import RemoteFile, Service


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


async def main(folder: Path) -> None:
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    service = Service("The benchmark", "AXIOM_BENCHMARK_URL", f"http://127.0.0.1:{server.server_port}")
    tracemalloc.start()
    for megabytes in (1, 10, 100, 1_000):  # The first also loads the HTTP client.
        with (folder / "offered").open("wb") as file:
            file.truncate(size := megabytes * 10**6)
        tracemalloc.reset_peak()
        before, started = tracemalloc.get_traced_memory()[0], time.perf_counter()
        await service.download({folder / "got": RemoteFile(f"{service.address}/offered", size)}, "", lambda *_: None)
        peak, seconds = tracemalloc.get_traced_memory()[1] - before, time.perf_counter() - started
        print(f"{megabytes:6,} MB in {seconds:5.2f} s, with a peak of {peak / 1e6:.2f} MB")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["AXIOM_HOME"] = scratch
        asyncio.run(main(Path(scratch)))
