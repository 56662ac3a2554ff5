"""hone compare: its verdicts, and its exit status as a gate."""

import json

import pytest

CALL = ("--call", "void f(int n, const float x[n], float y[n])", "--set", "n=64")


def version(us=100, value="2 * x[i]"):
    """It takes a known time."""
    return f"""
        #include <omp.h>
        void f(int n, const float *x, float *y)
        {{
            double end = omp_get_wtime() + {us}e-6;
            for (int i = 0; i < n; i++)
                y[i] = {value};
            while (omp_get_wtime() < end) {{}}
        }}"""


@pytest.fixture
def compare(hone, tmp_path):
    def run(new, *flags, status, old=None):
        (tmp_path / "old.c").write_text(old or version())
        (tmp_path / "new.c").write_text(new)
        return hone("compare", "old.c", "new.c", *CALL, *flags, status=status).stdout

    return run


def test_faster_in_one_line(compare, honed):
    ops = honed.get("/ops")
    [line] = compare(version(25), status=0).splitlines()
    assert line.startswith("faster: new.c is right")
    assert "95%" in line
    assert honed.get("/ops") == ops


def test_slower_fails_the_gate(compare):
    answer = json.loads(compare(version(400), "--json", status=1))
    assert answer["verdict"] == "slower"
    assert answer["ci"][0] <= answer["speedup"] <= answer["ci"][1] < 0.6
    assert answer["new"]["time_us"] > answer["old"]["time_us"]


def test_the_same_passes_the_gate(compare):
    assert json.loads(compare(version(), "--json", status=0))["verdict"] == "same"


def test_wrong_names_the_element_and_the_inputs(compare):
    answer = json.loads(compare(version(25, "x[i] > 50 ? 0 : 2 * x[i]"), "--json", status=1))
    assert (answer["verdict"], answer["speedup"]) == ("wrong", None)
    assert "y[" in answer["message"]
    assert "100" in answer["message"]


def test_a_compile_error_has_the_compilers_message(compare):
    answer = json.loads(compare(version(value="twice * x[i]"), "--json", status=2))
    assert answer["verdict"] == "could_not_run"
    assert "new.c:7" in answer["message"]
    assert "twice" in answer["message"]


def test_an_old_version_that_crashes_is_not_held_against_the_new(compare):
    answer = json.loads(
        compare(version(), "--json", old=version(value="*(volatile int *)0"), status=2)
    )
    assert "the default config of" in answer["message"]
    assert "_old" in answer["message"]


@pytest.mark.parametrize(
    ("end", "value", "cause"),
    [
        ("n", "x[i * stride] + shift", "by=0.75"),
        ("n", "by * x[i * stride]", "shift=1"),
        ("n < 4 ? n : n / 4 * 4", "by * x[i * stride] + shift", "n=63"),
    ],
)
def test_a_fault_that_the_given_scalars_hide(hone, tmp_path, end, value, cause):
    head = "void f(int n, int stride, float by, int shift, const float x[n], float y[n])"
    text = head + "{{ for (int i = 0; i < ({}); i++) y[i] = {}; }}"
    (tmp_path / "old.c").write_text(text.format("n", "by * x[i * stride] + shift"))
    (tmp_path / "new.c").write_text(text.format(end, value))
    flags = ("--call", head, "--set", "n = 64, stride=1, by=1, shift=0")
    line = hone("compare", "old.c", "new.c", *flags, status=1).stdout
    assert line.startswith("wrong")
    assert cause in line
