"""An exported file works wherever a library may be called, and leaves the process as it was."""

import math
from pathlib import Path

import pytest
from export import third
from harness.exported import Exported, run

GUEST = Path(__file__).parent / "host" / "guest.c"

# Each thread takes a fixed share, so it is wrong unless it has them all.
COUNTS_ON_ITS_TEAM = """
    T *staged = work;
    _Pragma("omp parallel")
    for (long i = omp_get_thread_num(); i < n; i += THREADS)
        staged[i] = x[i] / 3;
    for (long i = 0; i < n; i++)
        y[i] = staged[i];"""
ORPHANED = f'_Pragma("omp for") {third.LOOP}'
CHANGES_SETTINGS = """
    omp_set_num_threads(2);
    omp_set_schedule(omp_sched_guided, 5);
    _Pragma("omp parallel")
    {
        for (long i = omp_get_thread_num(); i < n; i += 2)
            y[i] = x[i] / 3;
        fesetround(FE_TONEAREST);
    }"""


@pytest.fixture(scope="module")
def daemon(honed):
    if honed.get("/devices")["devices"][0]["cores"] < 2:
        pytest.skip("needs two cores")
    third.add_op(honed)
    return honed


@pytest.fixture(scope="module")
def hosts(tmp_path_factory):
    """The host program with OpenMP, and without it, so that the file is libgomp's only user."""
    folder = tmp_path_factory.mktemp("hosts")
    run(f"cc -D_GNU_SOURCE -fopenmp '{GUEST}' -o with_openmp -lm", folder)
    run(f"cc -D_GNU_SOURCE '{GUEST}' -o plain -lm", folder)
    return folder


@pytest.fixture(scope="module")
def built(daemon, win, tmp_path_factory):
    def build(name, body, **fields):
        third.add_winner(daemon, win, name, body, "#include <fenv.h>\n#include <omp.h>", **fields)
        exported = third.export(daemon, tmp_path_factory.mktemp(name), name)
        exported.build("-Wall", "-Wextra")
        return exported

    return build


@pytest.fixture(scope="module")
def threaded(built):
    fields = {"knobs": {"threads": [2]}, "work_bytes": "8 * n + 2000000"}
    return built("third_team", COUNTS_ON_ITS_TEAM, **fields)


@pytest.fixture(scope="module")
def bare(built):
    return built("third_bare", third.LOOP)


def play(hosts, host, scenario, library, **env):
    run(f"./{host} {scenario} '{library}'", hosts, **env)


@pytest.mark.parametrize("scenario", ["forks", "reloads"])
@pytest.mark.parametrize("host", ["plain", "with_openmp"])
def test_it_works_after_fork_and_is_unloaded_without_a_trace(hosts, threaded, host, scenario):
    play(hosts, host, scenario, threaded.library)


@pytest.mark.parametrize(
    "setting",
    [
        "OMP_NUM_THREADS=1",
        "OMP_NUM_THREADS=3,5",
        "OMP_THREAD_LIMIT=1",
        "OMP_THREAD_LIMIT=2",
        "OMP_THREAD_LIMIT=3",
        "OMP_DYNAMIC=true",
        "OMP_MAX_ACTIVE_LEVELS=0",
        "OMP_MAX_ACTIVE_LEVELS=4",
        "OMP_SCHEDULE=static",
        "OMP_PROC_BIND=spread",
    ],
)
def test_it_is_right_inside_and_outside_a_region_under_any_setting(hosts, threaded, setting):
    play(hosts, "with_openmp", "regions", threaded.library, **dict([setting.split("=")]))


def test_a_winner_that_cannot_have_its_threads_runs_on_one(threaded):
    assert "cannot give them their threads: third_team threads=1" in threaded.heading


@pytest.mark.parametrize("flags", ["-fno-openmp", "-std=c11", "-O0"])
def test_it_is_right_when_built_otherwise(hosts, threaded, flags):
    threaded.build(flags, "-Wall -Wl,-z,defs -o other.so")
    play(hosts, "plain", "call", threaded.path.parent / "other.so")


def test_a_kernel_does_not_share_its_loop_with_the_callers_team(hosts, built):
    exported = built("third_orphan", ORPHANED, knobs={"threads": [1]})
    play(hosts, "with_openmp", "regions", exported.library)


def test_what_a_kernel_sets_is_put_back(hosts, built):
    exported = built("third_setter", CHANGES_SETTINGS)
    play(hosts, "with_openmp", "modes", exported.library)
    for limit in "1", "1000":
        play(hosts, "with_openmp", "regions", exported.library, OMP_THREAD_LIMIT=limit)


def test_every_thread_computes_in_the_default_mode_and_keeps_its_own(hosts, threaded, bare):
    for exported in threaded, bare:
        play(hosts, "with_openmp", "modes", exported.library)


def test_the_quick_test_of_the_mode_misses_nothing_that_changes_a_result(hosts, bare, tmp_path):
    """Only a winner of a few nanoseconds has it, which a test cannot count on."""
    quick = bare.text.replace(
        "hone0_is((long)hone0_get_mode()", "hone0_is(hone0_results_would_differ()"
    )
    assert "hone0_is(hone0_results_would_differ()" in quick
    (tmp_path / bare.path.name).write_text(quick)
    run(bare.command, tmp_path)
    play(hosts, "with_openmp", "results_in_any_mode", tmp_path / bare.library.name)


@pytest.mark.parametrize("flag", ["-ffast-math", "-Ofast"])
def test_fast_math_stays_inside_its_own_part(daemon, win, tmp_path, flag):
    """The reference, which takes the odd shapes here, sees NaN only if its arithmetic is strict."""
    name, body = f"finite{flag.replace('-', '_')}", "for (long i = 0; i < n; i++) y[i] = {};"
    third.add_op(daemon, "finite", body.format("x[i] == x[i] ? x[i] : 7"))
    is_fast = "#ifndef __FAST_MATH__\n#error\n#endif"
    fields = {"op": "finite", "flags": [flag], "constraints": ["n % 2 == 0"]}
    third.add_winner(daemon, win, name, body.format("x[i]"), is_fast, **fields)
    function = Exported(daemon, tmp_path, op="finite", n=64, kernel=name).load()
    least = math.ulp(0.0)
    assert (least + least).hex() == "0x0.0000000000002p-1022"
    assert third.call(function, [1, math.nan, 3]) == [1, 7, 3]
