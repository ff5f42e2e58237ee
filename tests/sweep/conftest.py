import pytest

import nsum
from tests.sweep.running import MEDIUM, TINY


@pytest.fixture
def tiny(tmp_path):
    """A finished sweep of `TINY` in `tmp_path / "out"`."""
    nsum.run(*TINY, out=tmp_path / "out")
    return tmp_path / "out"


@pytest.fixture(scope="session")
def unbroken(tmp_path_factory):
    """`MEDIUM`, run in one process and never stopped."""
    out = tmp_path_factory.mktemp("unbroken")
    nsum.run(*MEDIUM, out=out)
    return out
