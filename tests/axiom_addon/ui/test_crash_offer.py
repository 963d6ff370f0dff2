import bpy
import pytest
from axiom.axiom_addon.ui import crash_offer
from axiom.core.home import folder, home
from support.steps import succeed


@pytest.mark.full
def test_dismiss_keeps_unsaved_paint_as_a_picture(panel, monkeypatch):
    monkeypatch.setattr("axiom.storage.crashes.supervised_folder", folder("in-use", "crashed"))
    bpy.data.images.new("My paint", 1, 1).pixels = (0, 1, 0, 1)
    succeed("create_object", type="CONE")
    crash_offer._offer.cache_clear()
    bpy.ops.axiom.dismiss_crash()
    assert bpy.data.images.keys().count("Axiom paint copy") == 0
    (picture,) = home().glob("recovery/*/paint-*My_paint.png")
    assert bpy.data.images.load(str(picture)).pixels[:] == (0, 1, 0, 1)
