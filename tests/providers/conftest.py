import base64
import io

import pytest
from axiom.axiom_addon.execution.call import current_call
from axiom.axiom_addon.execution.registry import TOOLS, tool
from PIL import Image


def png(color):
    Image.new("RGB", (8, 8), color).save(content := io.BytesIO(), "PNG")
    return base64.b64encode(content.getvalue()).decode()


@pytest.fixture
def reference():
    return png("red")


@pytest.fixture
def photo():
    """What the tool `take_photo`, which exists for the length of the test, returns."""

    @tool("reads")
    def take_photo() -> str:
        """Take a photo."""
        current_call().report.pictures.append(png("blue"))
        return "taken"

    yield png("blue")
    del TOOLS["take_photo"]
