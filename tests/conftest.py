import signal
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _ctrl_c():
    """A shell's background jobs inherit an ignored SIGINT, and some tests send one."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data beside the checkout. Tests that need it skip without it."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not folder.is_dir():
        pytest.skip("no folder of reference data beside the checkout")
    return folder


@pytest.fixture(scope="module")
def client():
    """A Dask cluster of two worker processes, on loopback."""
    pytest.importorskip("distributed")
    from problems.local_cluster import local_client

    with local_client(workers=2, memory="2GB") as client:
        yield client
