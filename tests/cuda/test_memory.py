"""What travels between the host and a GPU for a check, and what stays on the card."""

import pytest
from harness.emulator import needs_toolkit, run

pytestmark = needs_toolkit


def test_a_buffer_larger_than_the_pinned_one_travels_whole(node):
    result = run(node, "duplicate_driver", 4_400_001, samples=1, max_trials=1)
    assert result["counts"] == {"ok": 1}
    assert result["sized_calls"]["cuMemcpyDtoHAsync_v2", 16 << 20] > 0


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [(4, "changed the input x"), (8, "changed the input x"), (9, "x[103]"), (10, "x[-1]")],
)
def test_a_change_to_an_input_on_the_card_is_blamed_on_its_kernel_alone(node, dtype, fault, cause):
    """x has 103 elements, so its last lies outside the whole words that a checksum adds."""
    result = run(node, "fir_faulty", dtype=dtype, knobs={"fault": [0, fault, 12]}, samples=1)
    (wrong,) = [trial for trial in result["trials"] if trial["status"] != "ok"]
    assert (wrong["status"], wrong["config"]) == ("wrong", {"fault": fault})
    assert cause in wrong["message"]


def test_a_kernel_that_writes_nothing_does_not_pass_on_the_last_ones_output(node):
    result = run(node, "duplicate_driver", knobs={"habit": [0, -1]}, samples=1)
    assert [(t["config"]["habit"], t["status"]) for t in result["trials"]] == [
        (0, "ok"),
        (-1, "wrong"),
    ]


def test_with_no_guard_zones_a_read_just_past_the_end_is_outside_its_allocation(start_node):
    daemon = start_node()
    daemon.env["HONE_CUDA_UNGUARDED"] = "1"
    daemon.restart()
    run(daemon, "fir_faulty", 200, knobs={"fault": 0}, samples=1)  # leaves larger buffers behind
    result = run(daemon, "fir_faulty", knobs={"fault": [0, 11]}, samples=1)
    assert {t["config"]["fault"]: t["status"] for t in result["trials"]} == {0: "ok", 11: "crash"}


@pytest.mark.parametrize(("fault", "place"), [(11, "end at a page"), (13, "start after a page")])
def test_a_finalist_that_reads_outside_a_buffer_and_ignores_the_value_fails(node, fault, place):
    result = run(node, "fir_faulty", knobs={"fault": fault}, samples=1)
    (trial,) = result["trials"]
    assert (result["best"], trial["status"]) == (None, "crash")
    assert place in trial["message"]
    assert result["calls"]["cuMemSetAccess"] > 0  # an ordinary allocation has neighbours on a card
