import asyncio
import json
from pathlib import Path

import pytest
from axiom.assets import fetching, packages, poly_haven, sketchfab, web
from axiom.core.errors import AxiomError
from axiom.providers import http, keys
from support.asset_files import HDR, files_holding, gltf, model_files, zipped
from support.asset_servers import BOAT, SIGNATURE, TOKEN, running_sites
from support.network import closed_port

ONLINE = {"online": True, "proxy": "", "certificate_file": ""}
OFFLINE = ONLINE | {"online": False}


@pytest.fixture(scope="module")
def servers():
    """One event loop for all, as in the worker, since the HTTP client belongs to it."""
    with running_sites() as running, asyncio.Runner() as runner:
        http._shared_client.cache_clear()
        yield running, runner
        http._shared_client.cache_clear()


@pytest.fixture
def sites(servers, own_home, monkeypatch):
    monkeypatch.setenv("SKETCHFAB_API_KEY", TOKEN)
    monkeypatch.setattr(web, "_REQUEST_GAP_SECONDS", 0)
    monkeypatch.setattr(poly_haven, "_lists", {})
    monkeypatch.setattr(keys, "_found", {})
    for site in (poly_haven, sketchfab):
        monkeypatch.setattr(site.service, "_next_request_at", 0)
    return servers[0].reset()


@pytest.fixture
def run(servers, sites):
    return servers[1].run


def ignore(*_):
    pass


def search(source, query="", asset_type=None, limit=8, cursor=None, choice=ONLINE):
    return fetching.search(source, choice, "", ignore, query=query, asset_type=asset_type, limit=limit, cursor=cursor)


def download(asset_id, resolution="1k", limit=1e7, choice=ONLINE, on_progress=ignore):
    source = "SKETCHFAB" if len(asset_id) == len(BOAT) else "POLYHAVEN"
    return fetching.download(source, choice, asset_id, resolution, limit, on_progress)


@pytest.fixture
def refusal(run, own_home):
    def message_of(work):
        with pytest.raises(AxiomError) as raised:
            run(work)
        assert [path for path in own_home.rglob("*") if path.name not in ("output", "assets")] == []
        assert TOKEN not in str(raised.value) and SIGNATURE not in str(raised.value)
        return str(raised.value)

    return message_of


def names_in(asset):
    return [path.relative_to(asset["path"]).as_posix() for path in packages.list_files(Path(asset["path"]))]


def test_poly_haven_is_listed_once_and_paged_here(run, sites):
    first = run(search("POLYHAVEN", limit=2))
    second = run(search("POLYHAVEN", limit=2, cursor=first["next_cursor"]))
    assert [asset["asset_id"] for asset in first["assets"] + second["assets"]] == [
        "red_brick",
        "toy_boat",
        "dawn_field",
    ]
    assert (second["next_cursor"], "Poly Haven" in first["credit"]) == (None, True)
    (brick,) = run(search("POLYHAVEN", "WALLS"))["assets"]
    assert (brick["author"], brick["license"], brick["texture_size_m"]) == ("Zoë Ek", "CC0", 1.5)
    assert len(sites.poly_haven.seen) == 1
    assert [asset["type"] for asset in run(search("POLYHAVEN", asset_type="HDRI"))["assets"]] == ["HDRI"]


def test_sketchfab_is_paged_by_its_cursor_without_the_token(run, sites, refusal):
    for number in range(4):
        sites.sketchfab.add(f"{number:032}", f"Chair {number}", b"")
    first = run(search("SKETCHFAB", "chair", limit=3))
    second = run(search("SKETCHFAB", "chair", limit=3, cursor=first["next_cursor"]))
    assert [asset["name"] for asset in first["assets"] + second["assets"]] == [f"Chair {n}" for n in range(4)]
    assert second["next_cursor"] is None
    assert all(query["downloadable"] and "authorization" not in sent for _, query, sent in sites.sketchfab.seen)
    assert "only models" in refusal(search("SKETCHFAB", asset_type="HDRI"))


def test_a_texture_comes_with_one_file_for_each_map(run):
    assert list(run(fetching.describe("POLYHAVEN", ONLINE, "red_brick", ignore))["download_mb"]) == ["1k"]
    maps = ["red_brick_diff_1k.jpg", "red_brick_nor_gl_1k.png", "red_brick_rough_1k.jpg"]
    assert names_in(run(download("red_brick"))) == [packages.MANIFEST, *maps]


def test_a_download_is_kept_and_then_needs_no_network(run, sites):
    fractions = []
    first = run(download("toy_boat", on_progress=lambda _, fraction: fractions.append(fraction)))
    assert set(names_in(first)) == {packages.MANIFEST, *model_files("toy_boat_1k.gltf")}
    assert (sorted(fractions), fractions[-1], first["from_cache"]) == (fractions, 1, False)
    sites.reset()
    assert run(download("toy_boat", choice=OFFLINE)) == first | {"from_cache": True}
    assert sites.poly_haven.seen == sites.host.seen == []


@pytest.mark.parametrize("name", ["dawn_field_1k.hdr", packages.MANIFEST])
def test_a_package_that_was_changed_is_kept_and_fetched_anew(run, name):
    changed = Path(run(download("dawn_field"))["path"], name)
    changed.write_text(content := json.dumps({"version": 2}))
    again = run(download("dawn_field"))
    assert (Path(again["path"], "dawn_field_1k.hdr").read_bytes(), changed.read_text()) == (HDR, content)
    assert run(download("dawn_field")) == again | {"from_cache": True}


def test_two_downloads_at_once_share_a_package(run):
    async def both():
        return await asyncio.gather(download("toy_boat"), download("toy_boat"))

    first, second = run(both())
    assert list(Path(first["path"]).parent.iterdir()) == [Path(second["path"])]


def test_nothing_is_sent_without_online_access(sites, refusal):
    describe = fetching.describe("SKETCHFAB", OFFLINE, BOAT, ignore)
    for work in (search("POLYHAVEN", choice=OFFLINE), describe, download(BOAT, choice=OFFLINE)):
        assert "Allow Online Access" in refusal(work)
    assert sites.poly_haven.seen == sites.sketchfab.seen == []


def test_an_expired_link_is_renewed_and_no_secret_spreads(run, sites, own_home):
    sites.sketchfab.expired_links = 1
    asset = run(download(BOAT))
    assert set(names_in(asset)) == {packages.MANIFEST, *model_files()}
    assert (asset["author"], asset["license"]) == ("Inês Sá", "CC Attribution")
    assert len(sites.host.seen) == 2 and TOKEN not in str(sites.host.seen)
    assert files_holding(own_home, TOKEN, SIGNATURE) == [] and SIGNATURE not in str(asset)


def test_a_redirect_does_not_take_the_token_along(run, sites):
    sites.host.offer("moved", b"{}")
    sites.sketchfab.interruptions = [(302, {"location": f"{sites.host.address}/moved"})]
    assert run(sketchfab.service.get("/v3/me", ignore, token=TOKEN)) == {}
    assert TOKEN in str(sites.sketchfab.seen) and TOKEN not in str(sites.host.seen)


def test_sketchfab_says_why_it_gives_nothing(sites, refusal, monkeypatch):
    sites.sketchfab.expired_links = 2
    assert "link" in refusal(download(BOAT))
    sites.sketchfab.add("b" * 32, "Statue", b"", is_downloadable=False)
    assert "does not offer" in refusal(download("b" * 32))
    assert "search_assets" in refusal(download("c" * 32))
    keys.clear_cache()
    monkeypatch.setenv("SKETCHFAB_API_KEY", "a-wrong-token")
    assert "refused the API token" in (message := refusal(download(BOAT))) and "a-wrong-token" not in message
    monkeypatch.delenv("SKETCHFAB_API_KEY")
    assert "preferences under Assets" in refusal(download(BOAT))


@pytest.mark.parametrize(("status", "words"), [(400, "does not offer"), (403, "account may not")])
def test_sketchfab_may_refuse_a_model_that_it_lists(sites, refusal, status, words):
    sites.sketchfab.refusals[BOAT] = status
    assert words in refusal(download(BOAT))


@pytest.mark.parametrize(
    ("served", "mentions"), [(HDR[::-1], "checksum"), (HDR[:-1], "size"), (HDR * 9_000, "size")], ids=range(3)
)
def test_a_file_must_be_what_was_stated(sites, refusal, served, mentions):
    sites.host.files["/dawn_field_1k.hdr"] = served
    assert mentions in refusal(download("dawn_field"))


def test_the_limit_counts_dependencies_and_unpacking(sites, refusal):
    sites.poly_haven.add_model("heavy", model_files() | {"shape.bin": bytes(200_000)})
    assert "max_download_mb is 0.1" in refusal(download("heavy", limit=1e5))
    assert "max_download_mb" in refusal(download(BOAT, limit=100))
    assert sites.host.seen == []
    sites.sketchfab.add(BOAT, "Bomb", zipped(model_files() | {"shape.bin": bytes(200_000)}))
    assert "Unpacked" in refusal(download(BOAT, limit=1e5))


def test_a_download_that_points_outside_is_refused(sites, refusal):
    sites.poly_haven.add_model("by_name", model_files() | {"../../stray.png": b"x"})
    sites.poly_haven.add_model("by_uri", model_files() | {"scene.gltf": gltf(buffer="../shape.bin")})
    signed = f"{sites.host.address}/a.bin?Signature={SIGNATURE}"
    sites.sketchfab.add(BOAT, "Boat", zipped(model_files() | {"scene.gltf": gltf(buffer=signed)}))
    for asset_id in ("by_name", "by_uri", BOAT):
        assert "outside its package" in refusal(download(asset_id))


def test_a_public_service_cannot_link_to_this_computer(sites, refusal, tmp_path):
    service = web.Service("Elsewhere", "AXIOM_UNSET", "https://assets.invalid")
    offer = sites.host.offer("a", b"a")
    assert "not followed" in refusal(service.download({tmp_path / "a": web.RemoteFile(**offer)}, "", ignore))
    sites.poly_haven.interruptions = [(302, {"location": tmp_path.as_uri()})]
    assert "not followed" in refusal(download("dawn_field"))
    assert sites.host.seen == []


def test_a_rate_limit_is_waited_out_or_kept_to(run, sites):
    sites.poly_haven.interruptions = [(429, {"retry-after": 0}), (503, {"retry-after": 0})]
    assert run(search("POLYHAVEN"))["total"] == 3
    sites.sketchfab.interruptions = [(429, {"retry-after": 600})]
    for _ in range(2):
        with pytest.raises(AxiomError, match="10 minutes"):
            run(search("SKETCHFAB"))
    assert len(sites.sketchfab.seen) == 1


@pytest.mark.parametrize(
    ("answers", "mentions"),
    [
        ([(429, {"retry-after": 0})] * 4, "rate limit"),
        ([(500, {})], "HTTP 500"),
        ([(200, {})], "login page"),
        ([(302, {"location": "/info/dawn_field"})] * 20, "redirects"),
    ],
)
def test_a_failing_service_is_explained(sites, refusal, answers, mentions):
    sites.poly_haven.interruptions = list(answers)
    assert mentions in refusal(download("dawn_field"))


def test_wrong_requests_and_answers(sites, refusal, monkeypatch):
    assert "1k, 2k" in refusal(download("dawn_field", "8k"))
    assert "search_assets" in refusal(download("../types"))
    assert "next_cursor" in refusal(search("POLYHAVEN", cursor="page 2"))
    sites.poly_haven.trees["dawn_field"] = {"hdri": [1]}
    assert "not in the form" in refusal(download("dawn_field"))
    monkeypatch.setenv("AXIOM_POLY_HAVEN_URL", f"http://127.0.0.1:{closed_port()}")
    assert "connection" in refusal(download("dawn_field"))


@pytest.mark.parametrize("activity", ["Downloading", "Unpacking"])
def test_cancelling_leaves_nothing(run, sites, own_home, activity):
    sites.sketchfab.add(BOAT, "Boat", zipped(model_files() | {"shape.bin": bytes(2_000_000)}, compression=0))

    def cancel(text, _):
        if text.startswith(activity):
            asyncio.current_task().cancel()

    with pytest.raises(asyncio.CancelledError):
        run(download(BOAT, on_progress=cancel))
    assert list((own_home / "output/assets").iterdir()) == []
