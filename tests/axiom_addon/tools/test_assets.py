import time
from pathlib import Path

import bpy
import pytest
from axiom.axiom_addon.execution.request import Permissions, Request
from axiom.axiom_addon.worker_link.connection import worker
from axiom.core.home import folder, home
from axiom.core.services import Services
from support.asset_files import files_holding, gltf, model_files, obj_files, write_files, zipped
from support.asset_servers import BOAT, SIGNATURE, TOKEN, running_sites
from support.fingerprint import fingerprint
from support.shots import shoot, show_input, view_from
from support.steps import refused, succeed, undo

pytestmark = pytest.mark.usefixtures("scene")


@pytest.fixture(scope="module")
def servers():
    with running_sites() as running, pytest.MonkeyPatch.context() as patch:
        patch.setenv("SKETCHFAB_API_KEY", TOKEN)
        worker.close()  # It takes its environment when it starts.
        yield running
        worker.close()


@pytest.fixture
def sites(servers):
    return servers.reset()


def online():
    return {"request": Request("test", Permissions(online=True))}


def fetch(asset_id, source="POLYHAVEN", **placing):
    path = succeed("download_asset", asset_id=asset_id, source=source, **online())["path"]
    return succeed("import_asset_package", path=path, **placing)


def test_a_model_keeps_its_credit_through_saving_and_no_secret_is_stored(sites, tmp_path):
    (found,) = succeed("search_assets", query="boat", source="SKETCHFAB", **online())["assets"]
    assert succeed("get_asset_info", asset_id=found["asset_id"], source="SKETCHFAB", **online())["has_token"]
    before = fingerprint()
    fetch(BOAT, "SKETCHFAB", location=[3, 0, 0])
    assert (bpy.data.objects["Sail"].location.x, bpy.data.objects["Sail"].dimensions[:]) == (3, (1, 0, 2))
    bpy.ops.wm.save_as_mainfile(filepath=str(saved := tmp_path / "boat.blend"), compress=False, copy=True)
    assert undo() and fingerprint() == before
    bpy.ops.wm.open_mainfile(filepath=str(saved))
    (credit,) = succeed("audit_scene_resources")["assets"]
    assert (credit["source"], credit["author"], credit["license"]) == ("Sketchfab", "Inês Sá", "CC Attribution")
    assert not files_holding(tmp_path, TOKEN, SIGNATURE) + files_holding(home(), TOKEN, SIGNATURE)


def test_a_texture_lies_at_its_stated_size_and_an_hdri_lights_the_scene(sites):
    assert fetch("red_brick", object_name="Cube")["texture_size_m"] == 1.5
    assert fetch("dawn_field")["credit"]["license"] == "CC0"
    show_input("Cube", "Base Color")
    bpy.context.scene.render.engine = "CYCLES"
    bpy.context.scene.cycles.use_denoising = False
    view_from((0, 0, 5), width=4)
    picture = shoot((8, 8), 1)
    assert [*picture[4, 4], *picture[0, 0]] == pytest.approx([1, 0, 0, 1, 1, 1], abs=0.02)


def test_a_downloaded_file_keeps_its_credit_when_another_tool_loads_it(sites):
    package = Path(succeed("download_asset", asset_id="dawn_field", **online())["path"])
    succeed("load_hdri", path=str(next(package.glob("*.hdr"))))
    assert [asset["author"] for asset in succeed("audit_scene_resources")["assets"]] == ["Zoë Ek"]


def test_nothing_is_sent_while_online_access_is_off(sites):
    assert "online access is off" in refused("search_assets", query="brick")
    assert "online access is off" in refused("download_asset", asset_id="toy_boat")
    assert not sites.poly_haven.seen


def test_a_download_shows_progress_and_can_be_cancelled(sites):
    sites.poly_haven.add_hdri("long_road", bytes(2**21))
    sites.host.stalls = True
    choice = {"online": True, "proxy": "", "certificate_file": ""}
    task = worker.ask_later(
        Services.download_asset, source="POLYHAVEN", choice=choice, asset_id="long_road", resolution="1k", max_bytes=1e7
    )

    def wait_until(holds):
        deadline = time.monotonic() + 60
        while not holds():
            assert time.monotonic() < deadline
            worker.poll(0.02)

    wait_until(lambda: task.progress() and task.progress()[1])
    assert ("Long Road" in task.progress()[0], task.is_done()) == (True, False)
    task.cancel()
    wait_until(lambda: not list(folder("output", "assets").glob("*long_road*")))


def test_a_local_model_in_centimetres_has_an_unknown_licence(tmp_path):
    library = write_files(tmp_path / "Anna's modèles", {"voile.zip": zipped(obj_files())})
    (found,) = succeed("search_assets", query="voile", source="LOCAL", library_dir=str(library), named_paths=[library])[
        "assets"
    ]
    result = succeed("import_asset_package", path=found["asset_id"], source_unit_meters=0.01, named_paths=[library])
    assert (result["credit"]["license"], max(bpy.data.objects[result["objects"][0]].dimensions)) == ("unknown", 2)
    assert [image.size[:] for image in bpy.data.images if image.source == "FILE"] == [(4, 4)]


def test_a_gltf_saved_by_a_windows_editor_is_read(tmp_path):
    files = model_files()
    write_files(tmp_path, files | {"scene.gltf": b"\xef\xbb\xbf" + files["scene.gltf"].replace(b"\n", b"\r\n")})
    assert succeed("import_asset_package", path=str(tmp_path), named_paths=[tmp_path])["objects"] == ["Sail"]
    assert [image.size[:] for image in bpy.data.images if image.source == "FILE"] == [(4, 4)]


def test_a_package_that_points_outside_or_is_over_the_budget_changes_nothing(tmp_path):
    write_files(tmp_path, {"bad.zip": zipped(model_files() | {"scene.gltf": gltf(buffer="../private.bin")})})
    stored = set(folder("output", "assets").iterdir())
    assert "outside" in refused("import_asset_package", path=str(tmp_path / "bad.zip"), named_paths=[tmp_path])
    assert set(folder("output", "assets").iterdir()) == stored
    good = {"path": str(write_files(tmp_path / "good", model_files())), "named_paths": [tmp_path]}
    succeed("set_generation_budget", max_import_mb=0.0001)
    assert "max_import_mb" in refused("import_asset_package", **good)
