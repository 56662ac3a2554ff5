"""What is served has been built and checked, and builds for other CPUs too."""

import platform
import re
import threading
from pathlib import Path

import pytest
from export import third
from export.cases import check_gemm
from harness.daemon import wait_until
from harness.exported import Exported
from harness.uploads import negation, negator, put

CPU_FLAGS = Path("/proc/cpuinfo").read_text().split()
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="needs an x86-64 CPU")

# Its own name is all that tells a kernel that it has been exported.
IS_EXPORTED = "(__func__[0] != 'k')"

# Each of its names is also a word of an attribute or a pragma.
NAMESAKES = r"""
#include <time.h>
enum { vector_size = 2, unroll = 2, dynamic = 3, min = 1, simd = 0 };
static const int aligned = 8, mode = 0, packed = 0, guided = 1, schedule = 0, shared = 0;
#define ATTRIBUTE(...) __attribute__((__VA_ARGS__))
#define PRAGMA(text) _Pragma(#text)
#define FOR(kind, chunk) PRAGMA(omp parallel for schedule(kind, chunk) default(shared))
#define COLD cold
typedef double pair __attribute__((vector_size(vector_size * 8), aligned(8)));
typedef double wrapped ATTRIBUTE(vector_size(16), aligned(8));
typedef int byte __attribute__((mode(QI)));
struct ATTRIBUTE(packed) tight { char c; long l; };
_Static_assert(sizeof(pair) + sizeof(wrapped) + sizeof(byte) + sizeof(struct tight) == 42, "");
#pragma omp declare reduction(merge : long : omp_out += omp_in)
#ifndef cold
[[gnu::noinline]] __attribute__((COLD)) T cold(T x) { return x / dynamic; }
#endif
static T noinline(T x) __attribute__((cold, alias("cold")));
#pragma pack(1)
"""
USES_NAMESAKES = """
    long done = 0, least = n;
    FOR(guided, guided)
    for (long i = 0; i < n / vector_size; i++)
        ((pair *)y)[i] = ((const wrapped *)x)[i] / dynamic;
    #pragma omp parallel for simd schedule(monotonic : dynamic, dynamic) reduction(min : least)
    for (long i = 0; i < n; i++)
        least = i < least ? i : least;
    _Pragma("omp parallel for schedule(dynamic) reduction(merge : done)")
    for (long i = 0; i < n / vector_size; i++)
        done += vector_size;
    #pragma GCC unroll unroll
    for (long i = done + least + simd + mode + packed + schedule + shared; i < n; i += min)
        y[i] = noinline(x[i]) + (aligned - 8);
"""


@pytest.fixture(scope="module")
def daemon(honed):
    third.add_op(honed)
    return honed


def compiles(daemon):
    metrics = daemon.request("GET", "/metrics").text
    return re.findall(r"(?m)^hone_compile_cache_misses_total .*$", metrics)


def refusal(daemon, **query):
    path = "/best/source?" + "&".join(f"{key}={value}" for key, value in query.items())
    return daemon.expect(400, "GET", path)["error"]["message"]


@pytest.mark.parametrize(
    ("name", "fault", "status"),
    [
        ("third_off", f"y[n - 1] += {IS_EXPORTED};", "wrong"),
        ("third_ragged", f"y[n - 1] += {IS_EXPORTED} && n % 2;", "wrong"),
        ("third_trap", f"if {IS_EXPORTED} __builtin_trap();", "crash"),
    ],
)
def test_a_file_that_fails_its_check_is_not_served(daemon, win, name, fault, status):
    third.add_winner(daemon, win, name, third.LOOP + fault)
    message = refusal(daemon, op="thirds", n=64, kernel=name)
    assert f"fails its check with {name} on thirds f64 n=64 ({status})" in message
    assert refusal(daemon, op="thirds", n=64, kernel=name) == message


def test_a_file_that_does_not_compile_is_not_served(daemon, win):
    third.add_winner(
        daemon,
        win,
        "third_clash",
        third.LOOP + '_Static_assert(sizeof __func__ == 7, "it was renamed");',
    )
    message = refusal(daemon, op="thirds", n=64, kernel="third_clash")
    assert "does not compile" in message
    assert "it was renamed" in message


def test_a_general_kernel_that_is_wrong_is_found_out(daemon, win):
    third.add_op(daemon, "backed", general="backed_general")
    put(daemon, "/kernels/backed_general", negator("backed", third.LOOP + "y[0] = 9;"))
    third.add_winner(daemon, win, "backed_even", op="backed", constraints=["n % 2 == 0"])
    assert "(wrong)" in refusal(daemon, op="backed", n=64)


def test_no_part_takes_a_shape_on_which_it_was_found_wrong(daemon, win, tmp_path):
    faulty = third.LOOP + "y[0] += n == 1000;"
    third.add_op(daemon, "holed", general="holed_general")
    put(daemon, "/kernels/holed_general", negator("holed", faulty))
    third.add_winner(daemon, win, "holed_winner", faulty, op="holed")
    for kernel in "holed_winner", "holed_general":
        job = daemon.bench(op="holed", n=1000, kernels=[kernel])
        assert [trial["status"] for trial in daemon.trials(job["id"])] == ["wrong"]
    function = Exported(daemon, tmp_path, op="holed", n=64).load()
    assert third.call(function, [3] * 1000) == [1] * 1000


def test_the_heading_states_what_the_op_asks_of_its_caller(daemon, win, tmp_path):
    op = negation(third.LOOP, dtypes=["f64"])
    op["args"][1] |= {"range": [0.5, "n - 1"], "align": 64}
    put(daemon, "/ops/promising", op)
    third.add_winner(daemon, win, "promised", op="promising")
    heading = Exported(daemon, tmp_path, op="promising", n=64).heading
    assert "The caller must align x to 64 bytes." in heading
    assert "The caller must keep x in the range 0.5 to n - 1." in heading
    assert "Other shapes" in heading


def test_a_right_winner_is_served_though_it_would_be_wrong_on_one_thread(daemon, win, tmp_path):
    if daemon.get("/devices")["devices"][0]["cores"] < 2:
        pytest.skip("needs two cores")
    body = """_Pragma("omp parallel")
        for (long i = omp_get_thread_num(); i < n; i += 2) y[i] = x[i] / 3;"""
    third.add_winner(daemon, win, "third_pair", body, "#include <omp.h>", knobs={"threads": [2]})
    exported = third.export(daemon, tmp_path, "third_pair")
    assert "threads=1" not in exported.heading
    assert third.call(exported.load("-fno-openmp"), [3, 6, 9]) == [1, 2, 3]


def test_the_verdict_outlasts_the_daemon_and_other_requests_go_on_meanwhile(
    start_daemon, win, tmp_path
):
    daemon = start_daemon()
    third.add_op(daemon)
    head = "#include <unistd.h>\nstatic int calls;"
    third.add_winner(
        daemon, win, "third_slow", f"if ({IS_EXPORTED} && !calls++) sleep(1); {third.LOOP}", head
    )
    before, texts = compiles(daemon), []
    asking = threading.Thread(
        target=lambda: texts.append(third.export(daemon, tmp_path, "third_slow").text)
    )
    asking.start()
    wait_until(lambda: compiles(daemon) != before)
    assert daemon.get("/best", op="thirds", n=64)["kernel"] == "third_slow"
    assert not texts
    asking.join()
    assert "This text was built with that command" in texts[0]
    assert "every shape" not in texts[0]

    daemon.restart()
    before = compiles(daemon)
    for module in daemon.state.glob("cache/*"):
        if module.is_file() and module.read_bytes().startswith(b"\x7fELF"):
            module.unlink()
    assert third.export(daemon, tmp_path, "third_slow").text == texts[0]
    assert compiles(daemon) == before


def test_renaming_leaves_attributes_and_pragmas_alone(daemon, win, tmp_path):
    third.add_winner(daemon, win, "third_names", f"\n{USES_NAMESAKES}", NAMESAKES)
    function = third.export(daemon, tmp_path, "third_names").load("-Wall")
    assert third.call(function, [3, 6, 9, 12, 15]) == [1, 2, 3, 4, 5]


@on_x86
def test_a_winner_with_the_widest_vectors_builds_and_is_right_for_lesser_cpus(
    daemon, win, tmp_path
):
    knobs = {"threads": 1, "mr": 2, "nv": 1, "unroll": 1}
    win(daemon, "gemm_packed", knobs, op="gemm", n=24, trans_a=False, max_threads=1)
    for march, needs in ("x86-64", "sse2"), ("sandybridge", "avx"), ("haswell", "avx2"):
        exported = Exported(daemon, tmp_path / march, op="gemm", n=24, max_threads=1)
        assert " -std=gnu17 " in exported.command
        gemm = exported.load(f"-march={march}", "-O1")
        if needs in CPU_FLAGS:
            check_gemm(gemm, 13, 37, 9, 1, -3)


@pytest.mark.skipif("avx2" not in CPU_FLAGS, reason="needs AVX2")
def test_a_kernel_with_intrinsics_is_left_out_of_a_build_for_a_cpu_without_them(
    daemon, win, tmp_path
):
    body = f"""typedef double four __attribute__((vector_size(32)));
        {third.LOOP}
        y[0] += x[0] == 300 && __builtin_ia32_movmskpd256((four){{-x[0]}});"""
    third.add_winner(daemon, win, "third_avx", body)
    for march, mark in ("x86-64", 100), ("haswell", 101):
        exported = third.export(daemon, tmp_path / march, "third_avx")
        assert "less than -march=sandybridge: third_avx" in exported.heading
        assert third.call(exported.load(f"-march={march}", "-Wall"), [300] * 64)[0] == mark
