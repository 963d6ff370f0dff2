import bpy
import numpy as np
import pytest
from axiom.axiom_addon.inspection.fingerprint import fingerprint as scene_key
from PIL import Image
from support.steps import succeed, warnings_in
from support.still_life import build, refine

pytestmark = pytest.mark.usefixtures("scene")


@pytest.mark.full
def test_the_still_life_goes_from_local_assets_to_a_render_even_after_moving(tmp_path):
    report = build(tmp_path / "nature morte", 64)
    assert (report["result"]["finished"], warnings_in(report)) == (True, [])
    (dim,) = succeed("create_render_review_bundle", resolution=48, samples=2)["images"]
    refine()

    moved = (tmp_path / "nature morte").rename(tmp_path / "moved")
    bpy.ops.wm.open_mainfile(filepath=str(moved / "checkpoints/latest.blend"))
    assert succeed("run_generation_project")["ran"] == 0
    assert succeed("audit_scene_resources")["missing_images"] == []
    refined = scene_key()
    succeed("rollback_checkpoint", checkpoint="Before lighting", confirm_restore=True)
    assert (succeed("run_generation_project")["ran"], scene_key()) == (6, refined)  # The refinement is among them.
    assert [asset["name"] for asset in succeed("audit_scene_resources")["assets"]] == ["jug", "Oak_1K-PNG", "room"]
    (lit,) = succeed("create_render_review_bundle", resolution=48, samples=2)["images"]
    assert lit["contrast"] > 1.5 * dim["contrast"]
    red, _, blue = np.array(Image.open(lit["path"]).convert("RGB"), float).transpose(2, 0, 1)
    jug, oak = np.s_[14:20, 20:24], np.s_[-3:, 16:32]
    assert (blue[jug].mean() > red[jug].mean(), red[oak].mean() > 2 * blue[oak].mean()) == (True, True)
