import subprocess
from pathlib import Path

import pytest
from harness.command import sanitizer_flags


@pytest.fixture(scope="session")
def hang_library(tmp_path_factory):
    """hang.c, built for LD_PRELOAD."""
    if sanitizer_flags():
        pytest.skip("a sanitizer's runtime must be loaded first")
    library, source = (
        tmp_path_factory.mktemp("hang") / "hang.so",
        Path(__file__).with_name("hang.c"),
    )
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", source, "-o", library], check=True)
    return library
