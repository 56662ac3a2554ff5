import hone
import pytest
from harness.daemon import ROOT, Daemon


@pytest.fixture(scope="session")
def daemon(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("daemon"), "--kernels", ROOT / "tests/kernels/twice") as it:
        yield it


@pytest.fixture(scope="session")
def client(daemon):
    """Tests share it, and keep to sizes of their own."""
    return hone.Client(daemon.url, timeout_s=120, token=daemon.token)


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "xdg"))
    for name in ("HONE_URL", "HONE_TOKEN", "HONE_CACERT", "CC"):
        monkeypatch.delenv(name, raising=False)
