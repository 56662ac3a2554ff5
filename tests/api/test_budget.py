"""Spaces with few legal configs, and builds that outlast a budget."""

import json

from harness.daemon import wait_until
from harness.processes import wrap_cc

WIDE = {name: "range(1, 1001)" for name in "pqrs"}
# No square is 11 modulo 1009, but nothing short of trying every config shows that. Each test of it
# goes through a long list, so that no machine comes to the end of the search.
HOPELESS = "(p * q * r * s + min(range(60000))) ** 2 % 1009 == 11"


def add_kernel(kernels, name, constraint, **fields):
    manifest = {"name": name, "op": "twice", "source": "plain.c", "compete": False}
    manifest |= {"knobs": WIDE, "runtime": list(WIDE), "constraints": [constraint]}
    (kernels / f"{name}.json").write_text(json.dumps(manifest | fields))
    (kernels / "plain.c").write_text(
        '#include "twice.h"\n'
        "void kernel(long n, const T *x, T *y, long *total, void *work) { twice(n, x, y, total); }"
    )


def test_the_few_legal_configs_of_a_huge_space_are_tuned(start_daemon, kernels):
    add_kernel(kernels, "corner", "p + q + r + s >= 3998")
    add_kernel(kernels, "product", "p * q * r * s == 1024")
    honed = start_daemon("--kernels", kernels)
    fields = {"op": "twice", "n": 8, "samples": 1, "calls_per_sample": 1, "budget_s": 300}
    for strategy in ("exhaustive", "auto", "random"):
        result = honed.tune(kernels="corner", strategy=strategy, max_trials=20, **fields)
        assert result["counts"] == {"ok": 15}
    result = honed.tune(kernels="product", max_trials=30, **fields)
    configs = {tuple(trial["config"].values()) for trial in honed.trials(result["job"])}
    assert len(configs) == 30
    assert {p * q * r * s for p, q, r, s in configs} == {1024}


def test_a_search_for_a_legal_config_keeps_to_the_budget_and_stops(start_daemon, kernels):
    add_kernel(kernels, "hopeless", HOPELESS)
    honed = start_daemon("--kernels", kernels)
    fields = {"op": "twice", "n": 8, "kernels": "hopeless"}
    result = honed.tune(budget_s=0.2, **fields)
    assert result["best"] is None
    assert "was found in time, though there may be one" in result["message"]

    def start_a_long_search():
        job = honed.submit(budget_s=10000, **fields)
        wait_until(lambda: f"job {job}: tuning" in honed.log)
        return job

    assert honed.expect(200, "DELETE", f"/jobs/{start_a_long_search()}")["state"] == "cancelled"
    start_a_long_search()
    honed.stop()


def test_builds_that_outlast_the_budget_are_kept(start_daemon, kernels, tmp_path):
    compiler = wrap_cc(tmp_path / "slow cc", "[ -f unit ] && sleep 1.1")
    honed = start_daemon("--kernels", kernels, "--cc", compiler)
    job = honed.bench(
        op="twice", n=[8, 10, 12], kernels="spin", budget_s=1, max_trials=1, samples=1
    )
    assert [result["counts"] for result in job["results"]] == [{"ok": 1}] * 3
    assert job["results"][0]["elapsed_s"] > 1.1
    assert "hone_compile_cache_misses_total 2\n" in honed.get("/metrics")
