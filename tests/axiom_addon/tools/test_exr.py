import numpy as np
import OpenEXR
from axiom.axiom_addon.tools.render.cinematic.exr import channel_names
from hypothesis import given, settings
from hypothesis import strategies as st

NAMES = st.lists(st.text("abcXYZ é木._", min_size=1, max_size=40), min_size=1, max_size=5, unique=True)


@settings(max_examples=40)
@given(parts=st.lists(NAMES, min_size=1, max_size=3), comment=st.text("channels \n", max_size=50))
def test_the_channels_are_those_that_openexr_wrote(tmp_path, parts, comment):
    written = [
        OpenEXR.Part({"comments": comment}, {name: np.zeros((2, 2), "f4") for name in names}, f"part {number}")
        for number, names in enumerate(parts)
    ]
    OpenEXR.File(written).write(str(path := tmp_path / "layers.exr"))
    assert sorted(channel_names(path)) == sorted(name for names in parts for name in names)
