"""hone.tune on a source, and calls of its result."""

import os
import subprocess
import sys
from pathlib import Path

import hone
import numpy
import pytest
from harness.daemon import BUILD
from numpy.testing import assert_array_equal

AXPY = """
void axpy(int n, float a, const float *x, float *y)
{
    for (int i = 0; i < n; i += STEP)
        y[i] += a * x[i];
}"""
QUICK = {"strategy": "exhaustive", "samples": 3}


def arguments():
    return [numpy.int32(50), 3.0, numpy.arange(50, dtype="f4"), numpy.ones(50, "f4")]


def axpy(n, a, x, y):
    y += a * x


@pytest.fixture(scope="module")
def tuned(client):
    return hone.tune(AXPY, arguments(), {"STEP": [2, 1]}, reference=axpy, client=client, **QUICK)


def test_the_reference_decides(tuned):
    assert tuned.config == {"STEP": 1}
    assert tuned.time_us > 0
    assert {each.config["STEP"]: each.status for each in tuned.trials} == {1: "ok", 2: "wrong"}
    assert sorted(tuned.to_dataframe()["status"]) == ["ok", "wrong"]


def test_the_result_is_called_as_the_function_is(tuned):
    n, a, x, y = arguments()
    for _ in range(2):
        tuned(n, a, x, y)
    tuned(50, 1.0, x[::-1], y)
    assert_array_equal(y, 1 + 6 * x + x[::-1])


def test_a_call_that_was_not_checked_is_refused(tuned):
    n, a, x, y = arguments()
    tuned(n, a, x, y)
    with pytest.raises(ValueError, match="n is 60"):
        tuned(60, a, x, y)
    with pytest.raises(ValueError, match="shape"):
        tuned(n, a, x[:10], y)
    with pytest.raises(TypeError, match="float32"):
        tuned(n, a, x.astype("f8"), y)


def test_none_in_answer_must_not_change(client):
    args = arguments()
    source = AXPY.replace("const ", "").replace("x[i];", "x[i], x[i] *= 1 - SPOILS;")
    answer = [None, None, None, 1 + 3 * args[2]]
    knobs = {"STEP": [1], "SPOILS": [1, 0]}
    tuned = hone.tune(source, args, knobs, answer=answer, client=client, **QUICK)
    assert [each.config["SPOILS"] for each in tuned.trials if each.status == "ok"] == [0]
    assert_array_equal(args[3], 1)


def test_fortran_takes_arrays_in_its_own_order(client):
    source = """
    subroutine rows(m, n, a, s)
      integer :: m, n
      real(8) :: a(m, n), s(m)
      s = sum(a, 2)
    end subroutine"""
    a, s = numpy.asfortranarray(numpy.arange(6.0).reshape(2, 3)), numpy.zeros(2)
    answer = [None, None, None, a.sum(1)]
    tuned = hone.tune(
        source, [2, 3, a, s], language="fortran", answer=answer, client=client, **QUICK
    )
    tuned(2, 3, 2 * a, s)
    assert_array_equal(s, 2 * a.sum(1))
    tuned(2, 3, numpy.ascontiguousarray(a), s)
    assert_array_equal(s, a.sum(1))


def test_a_failure_says_why(client):
    with pytest.raises(hone.JobFailed, match=r"y\[1\]"):
        hone.tune(AXPY, arguments(), {"STEP": [2]}, reference=axpy, client=client, **QUICK)
    with pytest.raises(hone.HoneError, match="x is not an array"):
        hone.tune(AXPY, [50, 3.0, numpy.zeros(50), numpy.zeros(50)], {"STEP": [1]}, client=client)
    with pytest.raises(hone.HoneError, match="'rust' is unknown"):
        hone.tune(AXPY, arguments(), language="rust", client=client)


def test_it_starts_its_own_daemon_and_keeps_its_build(tmp_path):
    script = f"""if True:
        import hone, numpy, subprocess, sys
        args = [50, 3.0, numpy.ones(50, "f4"), numpy.ones(50, "f4")]
        tuned = hone.tune({AXPY!r}, args, {{"STEP": [1]}}, samples=3)
        tuned(*args)
        again = "import sys, hone.build as b; b.subprocess.run = None; b.load(sys.argv[1])"
        subprocess.run([sys.executable, "-c", again, tuned.source], check=True)
        print(args[3][0])"""
    env = {"PATH": f"{BUILD / 'bin'}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    done = subprocess.run(
        [sys.executable, "-Bc", script],
        cwd=Path(hone.__file__).parents[1],
        env=env | {"PYTHONDONTWRITEBYTECODE": "1"},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.stdout == "4.0\n", done.stderr


def test_a_pointer_to_vectors_is_aligned(client):
    source = """
    typedef float lanes __attribute__((vector_size(WIDTH * 4)));
    void twice(lanes *y, const lanes *x) { for (int i = 0; i < 8; i++) y[i] = 2 * x[i]; }"""
    x, y = numpy.arange(65, dtype="f4")[1:], numpy.zeros(64, "f4")
    tuned = hone.tune(source, [y, x], {"WIDTH": [8]}, answer=[2 * x, None], client=client, **QUICK)
    tuned(y, x)
    assert_array_equal(y, 2 * x)


DOT = """
static float dot(int n, const float *x, const float *y)
{
    float sum = 0;
    for (int i = 0; i < n; i += STEP)
        sum += x[i] * y[i];
    return sum;
}"""


@pytest.mark.parametrize("reference", [None, lambda n, x, y: x @ y])
def test_a_result_is_checked_and_returned(client, reference):
    x = numpy.arange(8, dtype="f4")
    knobs = {"STEP": [1, 2]}
    tuned = hone.tune(DOT, [8, x, x], knobs, reference=reference, client=client, **QUICK)
    assert {each.config["STEP"]: each.status for each in tuned.trials} == {1: "ok", 2: "wrong"}
    assert [tuned(8, x, x), tuned(8, x, 2 * x), tuned(8, x, x[::-1])] == [140, 280, 56]


def test_a_function_that_returns_its_time_is_not_held_to_it(client):
    source = "#include <omp.h>\ndouble f(float *y) { *y += 1; return omp_get_wtime(); }"
    y = numpy.zeros(1, "f4")
    assert hone.tune(source, [y], client=client, **QUICK)(y) is None
    assert y[0] == 1


def test_a_number_gets_the_type_that_the_function_declares(client):
    source = (
        "#define API void\nAPI f(double a, float b, const float *x, double *y) {*y = a + b * *x;}"
    )
    x, y = numpy.ones(1, "f4"), numpy.zeros(1)
    hone.tune(source, [0.5, 2, x, y], flags="-O2 -g", client=client, **QUICK)(0.1, 0.5, x, y)
    assert y[0] == 0.1 + 0.5


def test_a_scalar_in_an_array_and_another_byte_order(tuned):
    n, _, x, y = arguments()
    for a in (1, 2):
        tuned(n, numpy.array(a, "f4"), x, y)
    swapped = y.astype(">f4")
    for _ in range(2):
        tuned(n, 1.0, x.astype(">f4"), swapped)
    assert_array_equal(swapped, 1 + 5 * x)


def test_the_call_is_that_of_the_winner_among_these_values(client):
    source = "void f(float *y) { *y = 1; for (volatile int i = 0; i < WAIT; i++) {} }"
    for values in ([0], [10000]):
        tuned = hone.tune(source, [numpy.zeros(1, "f4")], {"WAIT": values}, client=client, **QUICK)
        assert f"#define WAIT {values[0]}\n" in tuned.source
        assert tuned.config == {"WAIT": values[0]}
