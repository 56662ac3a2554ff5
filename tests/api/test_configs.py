"""Timing exact configs, and jobs that store nothing."""

import pytest
from harness.winners import export


def test_configs_are_timed_as_given_and_can_leave_the_winners_alone(honed):
    honed.tune(op="twice", n=7100, kernels="spin", knobs={"us": 800}, samples=1)
    before = export(honed)
    configs = {"spin": {"us": 123}, "pinned": {"threads": 1}}
    for n in (7100, 7102):
        result = honed.tune(op="twice", n=n, configs=configs, store=False, samples=6)
        timed = {each["kernel"]: each["config"] for each in result["kernels"]}
        assert (timed, result["counts"]) == (configs | {"spin": {"us": 123, "twin": 0}}, {"ok": 2})
    assert export(honed) == before
    honed.tune(op="twice", n=7102, configs={"spin": {"us": 123}}, samples=1)
    assert honed.get("/best", op="twice", n=7102, exact=True)["config"]["us"] == 123


def test_each_kernel_has_its_own_value_of_a_shared_knob(honed):
    configs = {"gemm_tiled": {"tile": 4}, "gemm_openmp": {"tile": 8, "threads": 1}}
    result = honed.tune(op="gemm", n=8, configs=configs, store=False, samples=1)
    assert {each["kernel"]: each["config"] for each in result["kernels"]} == configs


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"configs": {}}, "must be such as"),
        ({"configs": {"spinn": {}}}, 'did you mean "spin"'),
        ({"configs": {"gemm_naive": {}}}, "a kernel of gemm"),
        ({"configs": {"spin": 3}}, "a value for each knob"),
        ({"configs": {"spin": {"uss": 3}}}, 'did you mean "us"'),
        ({"configs": {"spin": {"us": [1, 2]}}}, "not a list"),
        ({"configs": {"spin": {"us": "long"}}}, "whole numbers"),
        ({"configs": {"spin": {"us": 1}}}, "us >= 100"),
        ({"configs": {"spin": {}}, "knobs": {"us": 100}}, "leave out"),
    ],
)
def test_bad_configs_are_refused(honed, fields, cause):
    error = honed.expect(400, "POST", "/bench", {"op": "twice", "n": 7101} | fields)["error"]
    assert error["field"].startswith("configs")
    assert cause in error["message"]
