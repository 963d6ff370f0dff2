import pytest
from support.outside import Headless


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="package")
def blender(isolated):
    with Headless() as running:
        yield running
