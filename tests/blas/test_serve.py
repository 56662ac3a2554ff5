"""One program is tuned against slow_blas.c, and its winners then serve others."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from harness.command import Command
from harness.daemon import BUILD

CACHED = Path(".cache/hone/blas/libhone_blas.so")
COUNTERS = "print(counter('slow_blas_calls'), counter('slow_blas_pool_runs'))"


@pytest.fixture(scope="module")
def tuned(tmp_path_factory, honed, netlib, build_library, python, run):
    """One call is searched for. The daemon has the others' winners already, which saves time, and
    makes sure that the large one has two threads."""
    if honed.get("/devices")["devices"][0]["cores"] < 2:
        pytest.skip("it needs two cores")
    folder = tmp_path_factory.mktemp("tuned")
    source = Path(__file__).with_name("slow_blas.c").read_text()
    library = build_library(folder / "slow.so", source, "-fopenmp", f'-DNETLIB="{netlib}"')
    pads = {"lda_pad": 2, "ldb_pad": 1, "ldc_pad": 3, "with_beta": True}
    small = {"trans_a": True, "max_threads": 1, "with_alpha": True, "configs": {"gemm_small": {}}}
    common = {"op": "gemm", "device": "cpu", "samples": 1}
    honed.tune(**common, **small, **pads, dtype="f64", m=7, n=9, k=5)
    honed.tune(**common, **small | {"trans_a": False}, trans_b=True, dtype="c128", m=5, n=3, k=4)
    threaded = {"max_threads": 2, "configs": {"gemm_direct": {"threads": 2}}}
    honed.tune(**common, **threaded, dtype="f64", m=128, n=96, k=88)
    variables = {
        "HONE_URL": honed.url,
        "BLAS": str(library),
        "OMP_NUM_THREADS": "2",
    }
    hone = Command(BUILD, folder, variables)
    program = python("large(); [small() for _ in range(60)]")
    for _ in range(4):  # On a busy machine one budget may not reach them all.
        done = run(hone, program, "--tune", "--budget", 12, "--save", "saved")
        if all(call["speedup"] for call in done.calls):
            break
    assert [call["speedup"] > 1 for call in done.calls] == [True] * 4, done.stderr
    return hone


def served(done):
    return {(call["routine"], call["m"]) for call in done.calls if call["served"]}


SMALL = {("dgemm", 9), ("zgemm", 3), ("sgemv", 30)}


def test_tuned_calls_are_served_with_the_same_bits_and_no_daemon(tuned, run, python):
    program = python(f"print((small() + large()).hex()); {COUNTERS}")
    first, second = (run(tuned.with_env(HONE_URL="no address"), program) for _ in range(2))
    assert served(first) == SMALL | {("dgemm", 128)}
    assert first.stdout == second.stdout
    assert first.stdout.endswith("\n0 0\n")
    assert "hone saved about" in first.stderr


def test_what_has_been_tuned_is_not_tuned_again(tuned, honed, run, python):
    jobs = honed.get("/jobs")["jobs"]
    assert "tuning" not in run(tuned, python("small()"), "--tune", "--budget", 12).stderr
    assert honed.get("/jobs")["jobs"] == jobs


def test_only_the_call_that_was_tuned_is_served(tuned, run, python):
    code = f"""
        gemm("dgemm", "fortran", "NT", 9, 7, 5, alpha=-3.0, beta=0.25, pad=1)
        gemm("dgemm", "fortran", "NT", 9, 7, 5, alpha=0.0, beta=2.0, pad=1)
        gemm("dgemm", "fortran", "NT", 9, 7, 5, alpha=0.5, beta=2.0, pad=0)
        gemm("dgemm", "fortran", "NN", 9, 7, 5, alpha=0.5, beta=2.0, pad=1)
        gemm("dgemm", "fortran", "NT", 9, 7, 6, alpha=0.5, beta=2.0, pad=1)
        {COUNTERS}
    """
    done = run(tuned, python(code))
    assert done.stdout == "4 0\n"
    assert [call["alpha"] for call in done.calls if call["served"]] == ["other"]


@pytest.mark.parametrize(
    ("variables", "start"),
    [
        ({"OMP_NUM_THREADS": 1}, ""),
        ({"OPENBLAS_NUM_THREADS": 1}, ""),
        ({"OMP_THREAD_LIMIT": 1}, ""),
        ({}, "library.omp_set_num_threads(1)"),  # as threadpoolctl does
    ],
)
def test_a_limit_on_threads_is_kept(tuned, run, python, variables, start):
    code = f"{start}\nsmall(); large(); print(len(os.listdir('/proc/self/task')))"
    done = run(tuned.with_env(**variables), python(code))
    assert served(done) == SMALL
    assert done.stdout == "1\n"


def test_a_winner_runs_on_the_library_s_own_pool(tuned, run, python):
    code = f"large(); {COUNTERS}; print(len(os.listdir('/proc/self/task')))"
    calls, pool_runs, threads = run(tuned.with_env(SLOW_BLAS_POOL=1), python(code)).stdout.split()
    assert (calls, threads) == ("0", "1")
    assert int(pool_runs) > 0


def test_threads_forks_and_parallel_regions(tuned, run, python):
    code = """
        import concurrent.futures, multiprocessing
        def both(_=None):
            return small() + large()
        wanted = both()
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert pool.map(both, range(2)) == [wanted] * 2
        with concurrent.futures.ThreadPoolExecutor(3) as pool:
            assert list(pool.map(both, range(6))) == [wanted] * 6
        inside = []
        region = ctypes.CFUNCTYPE(None, ctypes.c_void_p)(lambda _: inside.append(both()))
        library.GOMP_parallel(region, None, 2, 0)
        assert len(inside) == 2
    """
    done = run(tuned, python(code))
    counts = {(call["m"], call["served"]): call["count"] for call in done.calls}
    assert counts == {(9, True): 11, (3, True): 11, (30, True): 11, (128, True): 9, (128, False): 2}


def test_another_library_is_not_stood_in_for(tuned, run, python, netlib):
    for variables in ({"BLAS": netlib}, {"OPENBLAS_CORETYPE": "other"}):
        assert served(run(tuned.with_env(**variables), python("small()"))) == set()


def test_the_saved_library_needs_only_the_preload(tuned, run, python):
    saved = tuned.with_env(LD_PRELOAD=tuned.folder / "saved" / "libhone_blas.so")
    saved = saved.with_env(ASAN_OPTIONS="verify_asan_link_order=0")  # for a sanitized hone
    program = python(f"small(); large(); {COUNTERS}")

    def alone(command):
        return subprocess.check_output(program, env=command.env, text=True)

    assert alone(saved) == "0 0\n"
    assert run(saved, program, "--state", "empty").stdout.endswith(" 0\n")  # Two copies get on.
    if "avx2" in Path("/proc/cpuinfo").read_text():  # The C library then shows another CPU.
        assert alone(saved.with_env(GLIBC_TUNABLES="glibc.cpu.hwcaps=-AVX2")) == "4 0\n"
    needed = subprocess.check_output(["readelf", "-d", saved.env["LD_PRELOAD"]], text=True)
    assert "libgomp" not in needed


@pytest.mark.parametrize("damage", [None, "empty", "cut", "flipped"])
def test_a_damaged_cache_means_plain_blas(tuned, run, python, tmp_path, damage):
    home = tmp_path / "a home: with spaces"
    shutil.copytree(tuned.folder / CACHED.parent, home / CACHED.parent)
    data = (home / CACHED).read_bytes()
    flipped = data[:9000] + bytes([data[9000] ^ 1]) + data[9001:]
    spoilt = {None: data, "empty": b"", "cut": data[: len(data) // 3], "flipped": flipped}
    (home / CACHED).write_bytes(spoilt[damage])
    done = run(tuned.with_env(HOME=home), python("small()"))
    assert served(done) == (set() if damage else SMALL)
    assert len(done.calls) == 3
    assert ("is damaged" in done.stderr) == bool(damage)


def test_syrk_and_a_family_of_shapes_are_served(tuned, run, python):
    """The family's leading dims vary with its shapes."""
    code = """
        for size in range(3, 15):
            syrk("dsyrk", "fortran", "L", "N", size, 20 - size, beta=2.0, pad=1)
    """
    for _ in range(4):  # A busy machine may show no gain.
        done = run(tuned, python(code), "--tune", "--budget", 5)
        if all(call["speedup"] for call in done.calls):
            break
    assert "dsyrk N n=3..14 k=6..17" in done.stderr
    others = f"""
        syrk("dsyrk", "fortran", "L", "N", 9, 9, beta=-1.0, pad=0)
        {COUNTERS}
        syrk("dsyrk", "fortran", "L", "N", 15, 6, beta=2.0, pad=1)
        syrk("dsyrk", "fortran", "L", "N", 14, 17, beta=2.0, pad=1)
        syrk("dsyrk", "fortran", "U", "N", 9, 11, beta=2.0, pad=1)
        {COUNTERS}
        x = np.ones(400)
        invoke("dsyrk", "fortran", ["L", "N", 9, 11, 1.0, x, 8, 2.0, x, 12])
    """
    done = run(tuned, python(code + others))
    assert done.stdout.count("0 0\n3 0\n") == 1
    assert "DSYRK" in done.stdout + done.stderr, "a bad leading dim must reach xerbla"
    done = run(tuned, python(code), "--tune", "--budget", 1)
    assert re.search(r"hone: dsyrk N n=\d+ k=\d+", done.stderr), "a tiny member is tuned alone"
