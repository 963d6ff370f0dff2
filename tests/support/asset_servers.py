"""Poly Haven and Sketchfab as their published descriptions have them, each with a separate host for its files."""

import hashlib
import json
import threading
from contextlib import contextmanager
from urllib.parse import parse_qsl, quote, unquote, urlsplit

import pytest

from .asset_files import HDR, model_files, picture, zipped
from .network import LoopbackServer

TOKEN = "0f3c9a7e5b1d4c2a8e6f0b9d7c5a3e1f"
SIGNATURE = "c2lnbmVkLWxpbms"
BOAT = "a1" * 16


class Site(LoopbackServer):
    def __init__(self):
        self.reset()

    def reset(self):
        # Each request's path, query and headers; and the (status, headers) to answer the next ones with.
        self.seen, self.interruptions = [], []

    def handle(self, exchange):
        link = urlsplit(exchange.path)
        path, query = unquote(link.path), dict(parse_qsl(link.query))
        self.seen.append((path, query, headers := {name.lower(): value for name, value in exchange.headers.items()}))
        if self.interruptions:
            status, extra = self.interruptions.pop(0)
            return exchange.respond(status, b"<html>Not now</html>", "text/html", extra)
        if not headers.get("user-agent", "").startswith("Axiom"):
            return exchange.respond(403, b"Name your software in the user agent.", "text/plain")
        return self.serve(exchange, path, query, headers)

    def serve(self, exchange, path, query, headers):
        status, content = self.answer(path, query, headers)
        exchange.respond(status, json.dumps(content).encode())


class FileHost(Site):
    def reset(self):
        super().reset()
        self.files, self.stalls = {}, False
        self.go_on = threading.Event()

    def offer(self, name, content):
        self.files[f"/{name}"] = content
        return {"url": f"{self.address}/{quote(name)}", "size": len(content), "md5": hashlib.md5(content).hexdigest()}

    def serve(self, exchange, path, query, headers):
        if query.get("Expires") == "0" or (path.startswith("/archives") and query.get("Signature") != SIGNATURE):
            return exchange.respond(403, f"<Error>Expired: {exchange.path}</Error>".encode(), "application/xml")
        if (content := self.files.get(path)) is None:
            return exchange.respond(404, b"")
        exchange.begin(200, "application/octet-stream", {"content-length": len(content)})
        exchange.wfile.write(content[: len(content) // 2])
        if self.stalls:
            self.go_on.wait(60)
        return exchange.wfile.write(content[len(content) // 2 :])


class PolyHaven(Site):
    def __init__(self, host):
        self.host = host
        super().__init__()

    def reset(self):
        super().reset()
        self.assets, self.trees = {}, {}
        self.add_hdri("dawn_field", HDR)
        self.add_model("toy_boat", model_files("toy_boat_1k.gltf"))
        colors = {"diff": "red", "nor_gl": "#8080ff", "nor_dx": "#8080ff", "rough": "gray", "arm": "olive"}
        maps = {
            role: {
                "1k": {
                    end: self.host.offer(f"{end}/1k/red_brick_{role}_1k.{end}", picture(color, kind))
                    for end, kind in (("jpg", "JPEG"), ("png", "PNG"))
                }
            }
            for role, color in colors.items()
        }
        blend = {"1k": {"blend": self.host.offer("red_brick_1k.blend", b"BLENDER") | {"include": {}}}}
        self.add("red_brick", 1, maps | {"blend": blend}, dimensions=[1500, 1500], tags=["wall"])

    def add(self, slug, kind, tree, **more):
        name, popularity = slug.replace("_", " ").title(), len(self.assets)
        self.assets[slug] = {"name": name, "type": kind, "authors": {"Zoë Ek": "All"}, "download_count": popularity}
        self.assets[slug] |= more
        self.trees[slug] = tree

    def add_hdri(self, slug, content):
        sizes = {key: {"hdr": self.host.offer(f"{slug}_{key}.hdr", content)} for key in ("1k", "2k")}
        self.add(slug, 0, {"hdri": sizes, "tonemapped": self.host.offer(f"{slug}.jpg", b"preview")})

    def add_model(self, slug, files):
        offers = ((name, self.host.offer(f"{slug}/{name.rpartition('/')[2]}", data)) for name, data in files.items())
        (_, main), *others = offers
        self.add(slug, 2, {"gltf": {"1k": {"gltf": main | {"include": dict(others)}}}})

    def answer(self, path, query, headers):
        if path == "/assets":
            kinds = {"hdris": [0], "textures": [1], "models": [2], "all": [0, 1, 2]}.get(query.get("type", "all"))
            listed = {slug: entry for slug, entry in self.assets.items() if entry["type"] in (kinds or ())}
            return (200, listed) if kinds else (400, "Unsupported asset type")
        route, _, slug = path[1:].partition("/")
        found = {"info": self.assets, "files": self.trees}.get(route, {}).get(slug)
        return (200, found) if found else (404, f"No asset with id {slug}")


class Sketchfab(Site):
    def __init__(self, host):
        self.host = host
        super().__init__()

    def reset(self):
        super().reset()
        self.models, self.expired_links = {}, 0
        # By model, the status that refuses its download: 400 if it is not offered, 403 if not to this account.
        self.refusals = {}
        self.add(BOAT, "Sailing Boat", zipped(model_files()))

    def add(self, uid, name, archive, is_downloadable=True):
        self.host.offer(f"archives/{uid}.zip", archive)
        self.models[uid] = {
            "uid": uid,
            "name": name,
            "isDownloadable": is_downloadable,
            "faceCount": 1,
            "user": {"username": "ines", "displayName": "Inês Sá"},
            "license": {"label": "CC Attribution", "requirements": "Author must be credited."},
        }

    def answer(self, path, query, headers):
        if path == "/v3/search":
            found = [model for model in self.models.values() if query.get("q", "") in model["name"].lower()]
            end = (start := int(query.get("cursor", 0))) + min(int(query.get("count", 24)), 24)
            cursors = {"next": str(end) if end < len(found) else None, "previous": None}
            return 200, {"results": found[start:end], "cursors": cursors}
        uid, _, action = path.removeprefix("/v3/models/").partition("/")
        if uid not in self.models:
            return 404, {"detail": "Not found."}
        if not action:
            return 200, self.models[uid]
        if "authorization" not in headers:
            return 401, {"detail": "Authentication credentials were not provided."}
        if headers["authorization"] != f"Token {TOKEN}":  # "Bearer" is for OAuth, and takes no API token.
            return 401, {"detail": "Invalid API token"}
        if uid in self.refusals:
            return self.refusals[uid], {"detail": f"Refused: {headers['authorization']}"}
        self.expired_links -= 1
        url = f"{self.host.address}/archives/{uid}.zip?Expires={int(self.expired_links < 0)}&Signature={SIGNATURE}"
        return 200, {"gltf": {"url": url, "size": len(self.host.files[f"/archives/{uid}.zip"]), "expires": 300}}


class Sites:
    def __init__(self, host, poly_haven, sketchfab):
        self.host, self.poly_haven, self.sketchfab = host, poly_haven, sketchfab

    def reset(self):
        self.host.go_on.set()
        for site in (self.host, self.poly_haven, self.sketchfab):
            site.reset()
        return self


@contextmanager
def running_sites():
    """Runs both services, and points the environment at them."""
    with (
        FileHost() as host,
        PolyHaven(host) as poly_haven,
        Sketchfab(host) as sketchfab,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AXIOM_POLY_HAVEN_URL", poly_haven.address)
        patch.setenv("AXIOM_SKETCHFAB_URL", sketchfab.address)
        yield Sites(host, poly_haven, sketchfab)
        host.go_on.set()
