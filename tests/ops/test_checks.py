"""Each op's check passes its reference, and catches the smallest faults."""

import pytest

from ops.catalog import OP_NAMES, OPS, covered_dtypes
from ops.faults import FAULTS, NOT_FOR

SHAPES = {1: {"n": 100_003}, 2: {"m": 45, "n": 70}, 3: {"m": 9, "n": 12, "k": 300}}

CASES = [(op, dtype) for op in OP_NAMES for dtype in covered_dtypes(op)]


@pytest.mark.parametrize(("op", "dtype"), CASES)
def test_a_planted_fault_is_wrong_and_the_reference_is_not(honed, op, dtype):
    found, expected = {}, {}
    for number, fault in enumerate(FAULTS[op]):
        # Alone, as only a candidate that reaches the play-off gets awkward arguments.
        fields = {"kernels": [f"{op}_faulty"], "knobs": {"fault": number}, "samples": 1, "seed": 3}
        result = honed.tune(
            op=op, dtype=dtype, device="cpu", **SHAPES[len(OPS[op]["dims"])], **fields
        )
        found[fault] = result["counts"]
        is_right = fault == "none" or dtype in NOT_FOR.get(fault, [])
        expected[fault] = {"ok" if is_right else "wrong": 1}
    assert found == expected


def test_a_long_sum_passes_serially_and_fails_without_one_term(honed):
    dropped = list(FAULTS["reduce"]).index("drops_one_term")
    fields = {"op": "reduce", "n": 2**24, "device": "cpu", "samples": 1}
    assert honed.tune(kernels=["reduce_serial"], **fields)["counts"] == {"ok": 1}
    faulty = honed.tune(kernels=["reduce_faulty"], knobs={"fault": dropped}, **fields)
    assert faulty["counts"] == {"wrong": 1}
