"""What `hone run` sees of a program's calls, all of which go on to its own library."""

import itertools
import socket
import subprocess
import sys

import pytest
from harness.command import frozen
from harness.daemon import Daemon
from harness.users import own_network

ROUTINES = [letter + name for letter in "sdcz" for name in ("gemm", "gemv", "syrk")]

EVERY_ROUTINE = """
    x = np.zeros(400, complex)
    for routine in %r:
        for interface in ("fortran", "row", "column"):
            arguments = {
                "gemm": ["N", "T", 2, 3, 4, 1.0, x, 5, x, 6, 0.0, x.copy(), 7],
                "gemv": ["T", 2, 3, 1.0, x, 5, x, 2, 1.0, x.copy(), 1],
                "syrk": ["U", "N", 3, 4, 2.0, x, 5, 0.0, x.copy(), 7],
            }[routine[1:]]
            invoke(routine, interface, arguments, %r, %r, ctypes.%s)
"""


def assert_each_routine_once(calls):
    expected = {"gemm": (2, 3, 4, "NT"), "gemv": (2, 3, 1, "T"), "syrk": (3, 3, 4, "N")}
    interfaces = ["fortran", "c_row_major", "c_column_major"]
    found = sorted((call["routine"], call["interface"]) for call in calls)
    assert found == sorted(itertools.product(ROUTINES, interfaces))
    for call in calls:
        assert (call["m"], call["n"], call["k"], call["trans"]) == expected[call["routine"][1:]]
        assert (call["count"], call["served"], call["lda"]) == (1, False, 5)


def test_each_routine_counts_once_though_netlib_s_cblas_calls_fortran(hone, run, python, netlib):
    program = python(EVERY_ROUTINE % (ROUTINES, "", "", "c_int"))
    done = run(hone.with_env(BLAS=netlib), program)
    assert_each_routine_once(done.calls)
    assert "BLAS CALL" in done.stderr
    assert done.stdout == ""


def test_a_call_from_a_library_s_constructor_is_recorded(hone, run, build_library, netlib):
    source = """
        __attribute__((constructor)) void early(void) {
            double x[9] = {0}, y[9], one = 1, zero = 0;
            int n = 3;
            dgemm_("N", "N", &n, &n, &n, &one, x, &n, x, &n, &zero, y, &n);
        }"""
    library = build_library(hone.folder / "early.so", source, netlib)
    command = ["gcc", "-w", "-xc", "-", "-xnone", library, "-o", hone.folder / "program"]
    subprocess.run(command, input="int main() { early(); return 0; }", text=True, check=True)
    (call,) = run(hone, ["./program"]).calls
    assert (call["routine"], call["count"]) == ("dgemm", 2)


@pytest.mark.parametrize(
    ("prefix", "suffix", "integer"),
    [("scipy_", "64_", "long"), ("scipy_", "", "int"), ("", "64_", "long"), ("", "", "long")],
)
def test_other_names_and_widths(hone, run, python, build_library, prefix, suffix, integer):
    names = [f"{prefix}{name}{suffix}" for r in ROUTINES for name in (f"{r}_", f"cblas_{r}")]
    source = "int calls;" + "".join(f"void {name}() {{ calls++; }}" for name in names)
    source += f"long {prefix}isamax_{suffix}({integer} *n) {{ return *n < 1 ? 0 : 2; }}"
    code = EVERY_ROUTINE % (ROUTINES, prefix, suffix, f"c_{integer}")
    if integer == "long":  # A size beyond 32 bits must not be taken for its lower half.
        code += f"""    invoke("dgemv", "row", ["T", 2**32 + 2, 3, 1.0, x, 5, x, 2, 1.0, x, 1],
            {prefix!r}, {suffix!r}, ctypes.c_long)\n"""
    library = build_library(hone.folder / "stub.so", source)
    done = run(hone.with_env(BLAS=library), python(code + "    print(counter('calls'))"))
    assert_each_routine_once(done.calls)
    assert int(done.stdout) == 3 * len(ROUTINES) + (integer == "long")


def test_each_caller_reaches_the_library_that_it_was_linked_with(hone, run, build_library):
    calling = """int which(void) {
        int one = 1; double x = 0, y = 0;
        dgemv_("N", &one, &one, &x, &x, &one, &x, &one, &x, &y, &one);
        return y; }"""
    for number in (1, 2):
        source = f"void dgemv_(a, b, c, d, e, f, g, h, i, y) double *y; {{ *y = {number}; }}"
        library = build_library(hone.folder / f"blas{number}.so", source)
        build_library(hone.folder / f"caller{number}.so", calling, library)
    code = "import ctypes; print(*(ctypes.CDLL(f'./caller{n}.so').which() for n in (1, 2, 1)))"
    done = run(hone, [sys.executable, "-c", code])
    assert done.stdout == "1 2 1\n"
    assert sorted((call["library"][-8:], call["count"]) for call in done.calls) == [
        ("blas1.so", 2),
        ("blas2.so", 1),
    ]


def test_numpy_is_seen_in_threads_and_in_children_however_they_end(hone, run):
    code = """if True:
        import numpy, os, subprocess, sys, threading
        def work(count):
            numpy.ones((count, 3, 4)) @ numpy.ones((4, 5))
        work(1)
        threads = [threading.Thread(target=work, args=(20000,)) for _ in range(4)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
        if os.fork() == 0:
            work(300)
            os.kill(os.getpid(), 9)
        work(10)
        os.wait()
        subprocess.run([sys.executable, "-c", "from numpy import *; ones((3, 4)) @ ones((4, 5))"])
    """
    (call,) = run(hone, [sys.executable, "-c", code]).calls
    assert (call["routine"], call["m"], call["n"], call["k"]) == ("dgemm", 3, 5, 4)
    assert call["count"] == 1 + 80000 + 300 + 10 + 1


def test_a_loop_is_noticed_after_more_shapes_than_a_table_holds(hone, run):
    code = """if True:
        import itertools, numpy
        for m, n, k in itertools.product(range(2, 23), repeat=3):
            numpy.ones((m, k)) @ numpy.ones((k, n))
        numpy.ones((5000, 30, 4)) @ numpy.ones((4, 5))
    """
    done = run(hone, [sys.executable, "-c", code])
    assert [call["count"] > 4500 for call in done.calls if call["m"] == 30] == [True]
    counted = sum(call["count"] for call in done.calls) + done.report["others"]["count"]
    assert counted == 21**3 + 5000


def test_bad_arguments_reach_the_program_s_xerbla(hone, run, netlib):
    source = r"""
        #include <stdio.h>
        void xerbla_(char *name, int *place) { printf("%.5s %d\n", name, *place); }
        int main(void) {
            int two = 2, one = 1, zero = 0, negative = -1; double x[4] = {0};
            dgemm_("X", "N", &two, &two, &two, x, x, &two, x, &two, x, x, &two);
            dgemm_("N", "N", &negative, &two, &two, x, x, &two, x, &two, x, x, &two);
            dgemm_("N", "N", &two, &two, &two, x, x, &one, x, &two, x, x, &two);
            dgemv_("N", &two, &two, x, x, &two, x, &zero, x, x, &one);
        }"""
    command = ["gcc", "-w", "-o", "bad", "-xc", "-", "-xnone", netlib]
    subprocess.run(command, input=source, text=True, cwd=hone.folder, check=True)
    done = run(hone.with_env(LD_LIBRARY_PATH=netlib.parent), ["./bad"])
    assert done.stdout.splitlines() == ["DGEMM 1", "DGEMM 3", "DGEMM 8", "DGEMV 8"]
    assert done.calls == []


MISSED = "gemm('dgemm', 'fortran', 'TN', 11, 12, 13, alpha=2.0, beta=1.0, pad=1)"


def test_a_miss_is_the_problem_as_the_program_called_it(hone, honed, run, python, netlib):
    run(hone.with_env(BLAS=netlib), python(MISSED))
    (miss,) = [miss for miss in honed.get("/misses")["misses"] if miss["problem"].get("m") == 12]
    assert miss["max_threads"] == 1
    assert miss["problem"] == {
        **{"op": "gemm", "dtype": "f64", "m": 12, "n": 11, "k": 13, "trans_b": True},
        **{"with_alpha": True, "with_beta": True, "lda_pad": 2, "ldb_pad": 1, "ldc_pad": 3},
    }


def test_a_small_part_of_a_family_is_no_miss(hone, honed, run, python, netlib):
    code = "[gemm('dgemm', 'row', 'NN', m, 61, 61) for _ in range(20) for m in range(50, 90)]"
    assert len(run(hone.with_env(BLAS=netlib), python(code)).calls) == 40
    misses = honed.get("/misses")["misses"]
    assert sum(miss["problem"].get("k") == 61 for miss in misses) < 10


@pytest.mark.parametrize(("m", "is_cold"), [(300, False), (301, True)])
def test_matrices_that_do_not_fit_in_the_caches_together_are_cold(hone, honed, run, m, is_cold):
    count = 3 * honed.get("/devices")["devices"][0]["l3_bytes"] // (8 * m * 3000) if is_cold else 1
    code = f"""if True:
        import numpy
        for matrix in list(numpy.zeros(({count}, {m}, 3000))) * 3:
            matrix @ numpy.ones(3000)
    """
    run(hone.with_env(OMP_NUM_THREADS=1), [sys.executable, "-c", code])
    (miss,) = [miss for miss in honed.get("/misses")["misses"] if miss["problem"].get("m") == m]
    assert miss["cache"] == ("cold" if is_cold else "hot")


def test_a_daemon_that_is_gone_or_hung_does_not_stop_the_program(hone, honed, python, netlib):
    program = python(MISSED.replace("12", "14") + "; sys.exit(5)")
    hone = hone.with_env(BLAS=netlib)
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        url = f"127.0.0.1:{held.getsockname()[1]}"
        done = hone("run", "--tune", "--url", url, "--", *program, status=5)
    assert "no daemon answers" in done.stderr
    with frozen(honed):
        assert "dgemm TN m=11 n=14 k=13" in hone("run", "--", *program, status=5).stderr


def test_with_no_daemon_a_private_one_keeps_its_state_where_honed_does(hone, run, python, netlib):
    hone = hone.with_env(BLAS=netlib, HONE_URL="")
    with own_network():
        run(hone, python(MISSED))
        misses = hone("misses", "--local", "--state", ".local/state/hone").stdout
        assert "gemm f64 m=12 n=11 k=13" in misses
        with Daemon(hone.folder / "own", "--listen", "127.0.0.1:4663") as own:
            run(hone, python(MISSED))
            assert len(own.get("/misses")["misses"]) == 1
