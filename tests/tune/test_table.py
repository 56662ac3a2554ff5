"""What hone tune prints, and what it says of a T1 file that lacks something."""

import json
import re

import pytest

KNOB = {"Name": "t", "Values": [1]}
ARGUMENT = {"Name": "x", "Type": "float", "Size": 1}


def test_the_table_names_the_op_once_and_no_daemon_that_is_gone(hone, tmp_path):
    (tmp_path / "f.c").write_text("void f(float *x) { x[0] *= 2; }")
    flags = ("--knob", "math=,-fno-math-errno", "--flag={math}", "--strategy", "default")
    out = hone("tune", "f.c", "--call", "void f(float x[1])", *flags, "--samples", 3, "--local")
    heading, titles, row, *_ = out.stdout.splitlines()
    assert re.findall(r"f_[0-9a-f]{8}|http", out.stdout) == [heading.split()[0]]
    assert titles.split()[0] == "TIME"
    assert re.fullmatch(r'\* .* math=""', row)


@pytest.mark.parametrize(
    ("knobs", "arguments", "cause"),
    [
        ([{"Name": "t"}], [ARGUMENT], '"t": it needs a Name and Values'),
        ([KNOB, KNOB], [ARGUMENT], '"t": it is there twice'),
        ([KNOB], [ARGUMENT, ARGUMENT], '"x": it is there twice'),
    ],
)
def test_a_t1_file_s_fault_is_named(hone, tmp_path, knobs, arguments, cause):
    kernel = {"Language": "C", "KernelName": "f", "KernelFile": "f.c", "Arguments": arguments}
    file = {"ConfigurationSpace": {"TuningParameters": knobs}, "KernelSpecification": kernel}
    (tmp_path / "f.c").touch()
    (tmp_path / "t1.json").write_text(json.dumps(file))
    assert cause in hone("tune", "t1.json", status=2).stderr
