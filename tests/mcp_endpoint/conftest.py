from dataclasses import replace

import pytest
from axiom.core.settings import load_settings, save_settings
from support.outside import Headless


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="package")
def blender(isolated):
    with Headless() as running:
        yield running


@pytest.fixture
def choose():
    """Changes settings for one test. A running server reads them at each request."""
    before = load_settings()
    yield lambda **settings: save_settings(replace(load_settings(), **settings))
    save_settings(before)
