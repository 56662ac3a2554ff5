"""How calls are timed on a GPU, as far as the emulator can show it. No time here is a GPU's."""

import re

import pytest
from harness.daemon import Daemon
from harness.emulator import KERNELS, emulated, needs_toolkit, run

pytestmark = needs_toolkit

ONE_CONFIG = {"knobs": {"block": 32}}
STATE = {"processes": 0, "busy_processes": 0, "throttle": 0, "clock_mhz": 1980}


@pytest.fixture(scope="module")
def ticking(tmp_path_factory):
    """A traced daemon whose events tick as a T4's do. `ticking.set` changes the card's state."""
    folder = tmp_path_factory.mktemp("ticking")
    files = {name: folder / name for name in STATE}

    def set_state(**changes):
        for name, value in (STATE | changes).items():
            files[name].write_text(str(value))

    set_state()
    env = emulated(devices=1, tick_ns=1024, trace=str(folder / "trace"), **files)
    with Daemon(folder, "--kernels", KERNELS, "--confine", "off", env=env) as daemon:
        daemon.trace, daemon.set = folder / "trace", set_state
        run(daemon, "fir_plain", **ONE_CONFIG, samples=1)  # the worker measures its timer
        yield daemon


def samples_of(result):
    """For each sample, the names of what ran from the end of the one before, up to its end."""
    return " ".join(result["sequence"]).split("cuGraphExecDestroy")[:-1]


def test_the_cache_is_evicted_by_reading_twice_its_size_before_the_first_event(ticking):
    l2_bytes = ticking.get("/devices")["devices"][1]["l2_bytes"]
    fields = {"n": 64, "samples": 2, "kernels": "duplicate_driver"}
    cold, hot = (run(ticking, "duplicate", cache=cache, **fields) for cache in ("cold", "hot"))
    (took_ns,) = {size for name, size in cold["sized_calls"] if name == "hone_read"}
    assert took_ns >= 20 * 2 * l2_bytes / 16  # the emulator counts 20 ns for each access
    assert hot["calls"]["hone_read"] == 0
    evicting = [sample for sample in samples_of(cold) if "hone_read" in sample]
    assert len(evicting) >= fields["samples"]  # a finalist's check of a batch is the other graph
    for sample in evicting:
        captured = sample.split("cuStreamBeginCapture_v2")[1].split("cuStreamEndCapture")[0]
        untimed, timed, _ = captured.split("cuEventRecordWithFlags")
        assert untimed.split()[-1] == "cuLaunchKernel"
        assert timed.split() == ["cuMemcpyDtoDAsync_v2"]
        assert "cuMemset" not in captured
    assert cold["best"]["time_us"] == pytest.approx(hot["best"]["time_us"], abs=1.024)


def test_a_cold_sample_of_a_short_call_takes_several_laps_unless_its_calls_are_fixed(ticking):
    fields = ONE_CONFIG | {"n": 8, "samples": 2}
    for extra, laps in ({}, 16), ({"calls_per_sample": 1}, 1):
        first, *_ = samples_of(run(ticking, "fir_plain", **fields, **extra))
        assert first.count("cuGraphLaunch") == laps


def test_the_timers_floor_and_tick_are_reported_and_bound_the_interval(ticking):
    cold, hot = (run(ticking, "duplicate_driver", 65, cache=cache) for cache in ("cold", "hot"))
    readings = cold["trials"][0]["readings"]
    assert readings["timer_tick_us"] == 1.024
    assert readings["timer_floor_us"] == pytest.approx(5.2, abs=1.024)
    low, high = cold["best"]["ci_us"]
    assert high - low >= 1.023
    assert low < cold["best"]["time_us"] < high
    assert not cold["noisy"]
    low, high = hot["best"]["ci_us"]
    assert 0 < high - low < 0.1  # many calls share one tick


def test_a_long_call_of_ours_is_woken_just_as_a_librarys_is(ticking):
    fields = {"samples": 2, "cache": "hot", "calls_per_sample": 1}
    ours = run(ticking, "fir_plain", 70_000, knobs={"block": 256}, **fields)
    library = run(ticking, "duplicate_driver", 70_000, **fields)
    assert ours["best"]["time_us"] > 20_000
    one_call = r"cuEventRecordWithFlags (cuLaunchKernel \w+|cuMemcpyDtoDAsync_v2 \w+) cuEventRecord"
    for result in ours, library:
        assert re.findall(one_call, samples_of(result)[1].split("cuStreamBeginCapture")[0])


def test_the_play_off_of_a_long_call_lasts_until_the_power_limiter_has_settled(ticking):
    result = run(ticking, "fir_plain", 1000, **ONE_CONFIG)
    assert result["best"]["time_us"] > 100
    assert result["elapsed_s"] - result["trials"][-1]["elapsed_s"] >= 0.5


@pytest.mark.parametrize(
    ("state", "noisy"),
    [
        ({"throttle": 0x1}, False),  # idle
        ({"throttle": 0x4, "clock_mhz": 1200}, False),  # at its power limit
        ({"throttle": 0x40}, True),  # too hot
        ({"clock_mhz": 1500}, False),
        ({"clock_mhz": 1400}, True),
        ({"processes": 2}, False),
        ({"processes": 2, "busy_processes": 1}, True),
        ({"processes": 1, "busy_processes": -1}, True),
    ],
    ids=str,
)
def test_what_slows_the_card_is_noise_and_what_does_not_is_not(ticking, state, noisy):
    ticking.set(**state)
    result = run(ticking, "duplicate_driver", samples=6, store=False)
    ticking.set()
    readings = result["trials"][0]["readings"]
    assert result["noisy"] == noisy
    assert readings["other_processes"] == state.get("processes", 0)
    assert readings.get("busy_processes", -1) == state.get("busy_processes", 0)
    assert readings["throttle_reasons"] == state.get("throttle", 0) & ~0x1
