"""The limits on manifests, spaces and imports, in a daemon whose memory is capped."""

import json
import resource
import time
from pathlib import Path

import pytest
from harness.daemon import Daemon
from harness.processes import is_sanitized
from harness.uploads import LOOP, negation, negator, put, send

ROOM_BYTES = 256 << 20


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    """Past the cap an allocation fails, which gives 500. A sanitizer cannot run under one."""
    with Daemon(tmp_path_factory.mktemp("capped")) as honed:
        if not honed.get("/devices")["devices"][0]["confined"]:
            pytest.skip("this machine cannot confine code, so it refuses uploads")
        put(honed, "/ops/neg", negation(dtypes=["f32"]))
        process = Path(f"/proc/{honed.process.pid}")
        if not is_sanitized(honed.process.pid):
            held_kib = int((process / "status").read_text().partition("VmData:")[2].split()[0])
            cap = (held_kib << 10) + ROOM_BYTES
            resource.prlimit(honed.process.pid, resource.RLIMIT_DATA, (cap, cap))
        yield honed


def with_knobs(count, values, **fields):
    knobs = {f"k{i}": values for i in range(count)}
    uses = "".join(f"(void){name.upper()};" for name in knobs)
    return negator("neg", LOOP + uses, knobs=knobs, runtime=list(knobs), **fields)


def compact(document):
    return json.dumps(document, separators=(",", ":")).encode()


def refusal(honed, method, path, body, status=400):
    started = time.monotonic()
    reply = send(honed, method, path, body if isinstance(body, bytes) else compact(body))
    assert time.monotonic() - started < 10
    assert reply.status == status, reply.json
    return reply.json["error"]["message"]


DOUBLING = {f"{i}.h": f'#include "{i + 1}.h"\n' * 2 for i in range(50)} | {"50.h": "int x;"}
MANIFESTS = {
    "knobs": (with_knobs(33, [1]), "at most 32"),
    "listed values": (with_knobs(1, list(range(4097))), "4096"),
    "a body of values": (with_knobs(1, [1] * 500_000), "4096"),
    "a range of values": (with_knobs(1, "range(10 ** 15)"), "4096"),
    "flags": (negator("neg", flags=["-fwrapv"] * 100_000), "at most 128"),
    "a long flag": (negator("neg", flags=["-D" + "X" * 200_000]), "4096 bytes"),
    "libraries": (negator("neg", link=["m"] * 200_000), "at most 128"),
    "constraints": (negator("neg", constraints=["n"] * 200_000), "at most"),
    "nested": (negator("neg", constraints=["(" * 400_000 + "n" + ")" * 400_000]), "constraints"),
    "a long sum": (negator("neg", constraints=["n+" * 400_000 + "n"]), "constraints"),
    "a power": (negator("neg", work_bytes="9 ** 9 ** 9 ** 9"), "work_bytes"),
    "includes": (negator("neg", files=DOUBLING | {"k.c": '#include "0.h"'}), "4 MiB"),
}


@pytest.mark.parametrize(("manifest", "cause"), MANIFESTS.values(), ids=list(MANIFESTS))
def test_a_manifest_past_a_limit_is_refused_quickly(capped, manifest, cause):
    assert cause in refusal(capped, "PUT", "/kernels/large", manifest)
    capped.expect(404, "GET", "/kernels/large")


@pytest.mark.parametrize(
    ("knobs", "values", "strategy"), [(4, 1000, "model"), (32, 4096, "random")]
)
def test_a_vast_space_is_searched_but_never_listed(capped, knobs, values, strategy):
    put(capped, "/kernels/vast", with_knobs(knobs, f"range({values})"))
    fields = {"op": "neg", "n": 8, "kernels": "vast", "samples": 1, "calls_per_sample": 1}
    assert "100000" in refusal(capped, "POST", "/bench", fields | {"strategy": "exhaustive"})
    result = capped.tune(strategy=strategy, max_trials=12, budget_s=100, **fields)
    assert result["counts"] == {"ok": 12}


def test_the_bodies_that_take_most_memory_to_parse_are_refused(capped):
    ones = compact({"op": "neg", "n": [1] * 500_000})
    assert "4096" in refusal(capped, "POST", "/bench", ones)
    assert "line 1" in refusal(capped, "POST", "/import", (ones + b"\n") * 2)
    assert "1 MiB" in refusal(capped, "POST", "/import", b'{"op":[' + b"0," * (4 << 20) + b"0]}")
    assert "1 MiB" in refusal(capped, "PUT", "/kernels/large", b" " * (2 << 20), 413)


def test_8_kib_of_a_compilers_message_is_kept(capped):
    flood = with_knobs(1, [0]) | {"runtime": []}
    flood["files"]["k.c"] += "\n#if K0\n" + "#warning noise\n" * 1000 + "#error last\n#endif\n"
    put(capped, "/kernels/flood", flood)
    result = capped.tune(op="neg", n=8, kernels="flood", knobs={"k0": 1}, strategy="exhaustive")
    (trial,) = capped.trials(result["job"])
    assert trial["status"] == "compile_error"
    assert 8000 < len(trial["message"]) <= 8192
