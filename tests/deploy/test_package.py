"""The Debian package, unpacked. booted/ installs it, and .ci/lint runs lintian on it."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from harness.command import Command, sanitizer_flags
from harness.daemon import BUILD, ROOT, Daemon

pytestmark = [
    pytest.mark.skipif(not shutil.which("dpkg-deb"), reason="this is not Debian or Ubuntu"),
    pytest.mark.skipif(bool(sanitizer_flags()), reason="nobody packages a sanitized build"),
]


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    """Under Ninja's name cpack does not run make, which would rewrite files that other tests use.
    The searches for shared libraries would take most of the time."""
    folder = tmp_path_factory.mktemp("package")
    words = ["-D", "CPACK_CMAKE_GENERATOR=Ninja"]
    for search in "SHLIBDEPS", "GENERATE_SHLIBS":
        words += ["-D", f"CPACK_DEBIAN_PACKAGE_{search}=OFF"]
    subprocess.run(["cpack", "-G", "DEB", "-B", folder, *words], cwd=BUILD, check=True, umask=0o77)
    (package,) = folder.glob("hone_*.deb")
    subprocess.run(["dpkg-deb", "--raw-extract", package, folder / "any where"], check=True)
    return folder / "any where"


def test_it_has_every_part_and_all_may_read_them(root):
    parts = """usr/bin/honed usr/bin/hone usr/libexec/hone/hone-worker usr/libexec/hone/hone-cuda
        usr/include/hone/hone.h usr/lib/**/libhone.so.0 usr/share/hone/web/chart.min.js
        usr/share/man/man1/hone.1.gz usr/share/man/man3/libhone.3.gz usr/share/man/man8/honed.8.gz
        usr/share/doc/hone/copyright lib/systemd/system/honed.service etc/hone/honed.conf
        DEBIAN/postinst DEBIAN/prerm DEBIAN/postrm"""
    assert [part for part in parts.split() if not any(root.glob(part))] == []
    assert (root / "DEBIAN" / "conffiles").read_text().split() == ["/etc/hone/honed.conf"]
    assert [path for path in root.rglob("*") if path.stat().st_mode & 0o66 != 0o44] == []
    assert not (root / "var").exists(), "dpkg would remove what it owns"


def test_it_depends_on_a_compiler_and_not_on_cuda(root):
    control = (root / "DEBIAN" / "control").read_text()
    assert {"gcc", "libc6-dev"} <= set(re.search(r"^Depends: (.*)", control, re.M)[1].split(", "))
    programs = [
        root / "usr/bin/honed",
        *(root / f"usr/libexec/hone/hone-{name}" for name in ("cuda", "worker")),
    ]
    needed = subprocess.check_output(["readelf", "--dynamic", *programs], text=True)
    assert "libsqlite3" in needed
    assert not re.search(r"\[lib(cuda|cublas|nv)|R(UN)?PATH", needed)


def test_it_names_nothing_in_the_checkout(root):
    paths = [os.fsencode(f"{folder}/") for folder in (ROOT, BUILD)]
    files = [path for path in root.rglob("*") if path.is_file() and path.suffix != ".a"]
    assert [file for file in files if any(path in file.read_bytes() for path in paths)] == []


def test_unpacked_anywhere_it_tunes_and_both_clients_get_the_winner(root, tmp_path):
    with Daemon(tmp_path, "--config", root / "etc/hone/honed.conf") as honed:
        honed.command[0] = root / "usr/bin/honed"
        honed.restart()
        assert Path(f"/proc/{honed.worker_pid()}/exe").resolve().is_relative_to(root)
        hone = Command(root / "usr", tmp_path, {"HONE_URL": honed.url})
        hone("bench", "gemm", "--n", 64, "--kernels", "gemm_packed", "--strategy", "default")
        assert "GFLOP/s" in hone("best", "gemm", "--n", 64).stdout
        program = "import hone; print(hone.__file__, hone.Client().best('gemm', n=64).kernel)"
        env = hone.with_env(PYTHONPATH=root / "usr/lib/python3/dist-packages").env
        said = subprocess.check_output([sys.executable, "-Bc", program], env=env, text=True)
        assert said.startswith(str(root))
        assert said.endswith(" gemm_packed\n")
        assert "<title>" in honed.get("/")
