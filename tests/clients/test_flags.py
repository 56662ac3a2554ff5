"""What a command line means, and what it is told when it is wrong."""

import json
import shlex

import pytest

OPS = {"ops": [{"dims": {"w": None, "h": "w"}, "options": {"wrap_around": False}}]}


@pytest.mark.parametrize(
    ("line", "fields"),
    [
        ("--n 64", {"n": 64}),
        ("--n=64,128 -n 256", {"n": [64, 128, 256]}),
        ("--n ' 64, 128,'", {"n": [64, 128]}),
        ("--n '[64, 128]'", {"n": [64, 128]}),
        ("--n 2^20,1e6,1024.0", {"n": [2**20, 10**6, 1024]}),
        ("--n 8..2048", {"n": {"from": 8, "to": 2048, "times": 2}}),
        ("--n 2^3..2^9x1.5", {"n": {"from": 8, "to": 512, "times": 1.5}}),
        ("--n 1,100..500+100", {"n": [1, {"from": 100, "to": 500, "step": 100}]}),
        ("--shape m=2,n=4 --shapes 'n = 8'", {"shapes": [{"m": 2, "n": 4}, {"n": 8}]}),
        ("--knob t=4,8 --knob v=float4", {"knobs": {"t": [4, 8], "v": "float4"}}),
        ("--knob e=-1,0", {"knobs": {"e": [-1, 0]}}),
        (
            "--config a,t=4,v=float4 --config b",
            {"configs": {"a": {"t": 4, "v": "float4"}, "b": {}}},
        ),
        ("--config 'a: t=4  u=2'", {"configs": {"a": {"t": 4, "u": 2}}}),
        ("--shard 0,4", {"shard": [0, 4]}),
        ("--trans-a --trans_b false", {"trans_a": True, "trans_b": False}),
        ("--trans-a true,false", {"trans_a": [True, False]}),
        ("--budget 3 --timeout 2m", {"budget_s": 3, "timeout_s": 120}),
        ("--budget_s 1.5s --min-time-s '300 ms'", {"budget_s": 1.5, "min_time_s": 0.3}),
        ("--seed 9007199254740991", {"seed": 2**53 - 1}),
        ("--w 8,16 -h 4 --wrap-around", {"w": [8, 16], "h": 4, "wrap_around": True}),
        ("""--kernels 'a"b,c'""", {"kernels": ['a"b', "c"]}),
    ],
)
def test_flags_become_the_request(hone, mock, line, fields):
    mock.reply = OPS | {"id": 1}
    hone("--url", mock.url, "bench", *shlex.split(line), "op", "--no-wait")
    assert json.loads(mock.seen[-1].body) == {"op": "op", "wait": False} | fields


def test_every_field_of_bench_is_a_flag(hone, honed, mock):
    refusal = honed.request("POST", "/bench", {"op": "gemm", "zzz": 1}).json["error"]["message"]
    fields = set(refusal.split("The choices are: ")[1].split(", "))
    assert {"op", "k", "trans_a", "budget_s", "suite"} <= fields
    values = {"shapes": "n=1", "knobs": "t=1", "configs": "k", "wait": "false"}
    flags = [f"--{field}={values.get(field, 1)}" for field in fields]
    hone("bench", *flags, "--url", mock.url)
    assert [set(json.loads(request.body)) for request in mock.seen] == [fields]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("bnech", 'did you mean "bench"'),
        ("bench", "name an op or a suite"),
        ("bench gmem --n 8", 'did you mean "gemm"'),
        ("bench gemm --n 8 --budgt 3", "did you mean --budget?"),
        ("bench --jsno gemm --n 8", "did you mean --json?"),
        ("jobs --wacth", "did you mean --watch?"),
        ("bench gemm --n 64 128", "--n 64,128"),
        ("bench gemm --n 1,024", "thousands"),
        ("bench gemm --n '1 000'", "thousands"),
        ("best gemm --n 1.000", "thousands"),
        ("bench gemm --n 8...64", "is no range"),
        ("bench gemm --n 8..64x", "is no range"),
        ("bench gemm --n 9^999", '"n" must be a whole number'),
        ("bench gemm --n -5", '"n" must be a whole number'),
        ("bench gemm --n --json", "--n needs a value"),
        ("bench gemm --n 8 --budget 1,5", "is no time"),
        ("bench gemm --n 8 --budget 1 --budget 2", "twice"),
        ("bench gemm --n 8 --knob a=1,b=2", "repeat the flag"),
        ("bench gemm --n 8 --config tile=4", "a kernel's name comes first"),
        ("bench gemm --n 8 --config gemm_tiled,tile=4,8", "expected NAME=VALUE"),
        ("bench gemm --n 8 --config a --config a,t=1", "use --knob and --by"),
        ("bench gemm \N{EM DASH}n 8", "typographic dash"),
        ("bench gemm \N{EN DASH}-n 8", "typographic dash"),
        ("bench gemm --shape 8x8", "m=200,n=400"),
        ("bench gemm --n 8 --json=no", "takes no value"),
        ("bench gemm --n 8 --local --no-wait", "leave out --local"),
        ("bench gemm --n 8 --load .", "goes with --local"),
        ("best", "Usage: hone best OP"),
        ("best 'gemm&n=8'", 'unknown op "gemm&n=8"'),
        ("cancel ../best", "is no job"),
        ("misses --budget 3", "go with --tune"),
        ("devices --url file:///x", "is no address"),
    ],
)
def test_a_wrong_line_is_told_the_cause_and_starts_nothing(hone, honed, line, message):
    jobs = honed.get("/jobs", limit=1)["jobs"][0]["id"]
    result = hone(*shlex.split(line), status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert honed.get("/jobs", limit=1)["jobs"][0]["id"] == jobs


def test_a_lookup_s_flags_become_its_query(hone, mock):
    hone("best", "gemm", "-n", "2^6", "--no-libraries", "--exact", "--json", "--url", mock.url)
    assert mock.seen[0].path == "/best?n=64&libraries=false&exact=true&op=gemm"


def test_version(hone, honed):
    assert hone("--version").stdout == f"hone {honed.get('/healthz')['version']}\n"
