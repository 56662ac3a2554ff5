"""hone.autotune on a real Triton kernel, in Triton's interpreter. It needs triton and torch."""

import os

import hone
import pytest

pytestmark = pytest.mark.skipif(
    not os.environ.get("HONE_TEST_TRITON"), reason="set HONE_TEST_TRITON=1, with Triton installed"
)


def test_it_stands_in_for_triton_autotune(client, daemon, monkeypatch):
    monkeypatch.setenv("TRITON_INTERPRET", "1")
    global tl
    import torch
    import triton
    import triton.language as tl

    knobs = {"BLOCK": [16, 512, 100], "num_warps": [4, 8], "num_stages": [2]}

    @hone.autotune(knobs, key=["n"], client=client, strategy="exhaustive", samples=2)
    @triton.jit
    def accumulate(x, y, n, BLOCK: tl.constexpr):
        at = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
        tl.store(y + at, tl.load(x + at, at < n) + tl.load(y + at, at < n), at < n)

    def grid(meta):
        assert meta["num_warps"] in (4, 8)
        return (triton.cdiv(meta["n"], meta["BLOCK"]),)

    x, y = torch.arange(500.0), torch.ones(500)
    for _ in range(2):
        accumulate[grid](x, y, 500)
    assert torch.equal(y, 1 + 2 * x)
    assert [config["BLOCK"] for config in accumulate.configs.values()] == [512]
    trials = daemon.trials(daemon.get("/jobs")["jobs"][0]["id"])
    assert {each["config"]["BLOCK"] for each in trials if each["status"] == "crash"} == {100}
