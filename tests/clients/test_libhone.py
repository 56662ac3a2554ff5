"""libhone, installed, and built against as its users do."""

import json
import re
import shutil
import subprocess
import time
from types import SimpleNamespace

import pytest
from harness.command import frozen, sanitizer_flags
from harness.daemon import ROOT, wait_until

UNKNOWN, QUEUED, RUNNING, DONE, CANCELLED = "01234"
TUNED = "op=twice&n=100"
ANSWER = {"kernel": "k", "config": {"us": 7, "fault": "none"}, "match": "exact", "stale": "yes"}


def run(*argv, **options):
    result = subprocess.run(list(map(str, argv)), capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def libraries(prefix):
    return next(prefix.glob("**/libhone.a")).parent


def pkg_config(prefix, *flags):
    path = libraries(prefix) / "pkgconfig"
    return run("env", f"PKG_CONFIG_PATH={path}", "pkg-config", *flags, "hone").split()


@pytest.fixture(scope="session")
def probe_program(prefix, tmp_path_factory):
    program = tmp_path_factory.mktemp("probe") / "probe"
    flags = (*pkg_config(prefix, "--cflags", "--libs"), f"-Wl,-rpath,{libraries(prefix)}")
    run("cc", ROOT / "tests/clients/probe.c", "-o", program, "-pthread", *flags, *sanitizer_flags())
    return program


class Probe:
    def __init__(self, program, url, *words):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        self.process = subprocess.Popen(
            [program, *words], env={"HONE_URL": url}, text=True, **pipes
        )
        self("timeout", 30000)

    def __call__(self, verb, argument=""):
        print(verb, argument, file=self.process.stdin, flush=True)
        return self.process.stdout.readline().rstrip("\n")

    def best(self, query):
        names = ("kernel", "us", "fault", "match", "time_us", "gflops", "error")
        return SimpleNamespace(**dict(zip(names, self("best", query).split("|"), strict=True)))


@pytest.fixture
def probe(probe_program):
    """Starts probes, and afterwards checks that the library neither printed nor exited."""
    probes = []
    yield lambda *arguments: probes.append(Probe(probe_program, *arguments)) or probes[-1]
    for each in probes:
        assert (each.process.communicate(), each.process.returncode) == (("", ""), 0)


def test_a_request_s_values_arrive_as_they_were_written(probe, mock):
    client = probe(mock.url)
    for seed in range(2**53 - 12, 2**53):
        request = {'a:"b': 'x", :', "seed": seed, "wait": True, "knobs": {"us": [seed, 0.1 + 0.2]}}
        assert client("tune", json.dumps(request, separators=(" , ", " : "))) == "1"
        assert json.loads(mock.seen[-1].body) == request | {"wait": False}


def test_it_gives_the_daemon_s_winner(probe, honed):
    client, real = probe(honed.url), honed.get("/best", op="twice", n=100)
    best = client.best(TUNED)
    assert (best.kernel, best.us, best.fault, best.match) == ("spin", "100", "fallback", "exact")
    assert (float(best.time_us), float(best.gflops)) == (real["time_us"], real["gflops"])
    assert json.loads(client("json", TUNED)) == real
    assert client("json", "op=triad&n=8") == ""
    near = client.best("?op=twice&n=99")
    assert (near.kernel, near.match) == ("spin", "")
    assert "has not been tuned" in client.best("op=triad&n=8").error
    assert 'unknown op "a b#c"' in client.best("op=a b#c").error


def test_threads_share_a_client_and_keep_their_own_errors(probe, honed):
    assert probe(honed.url)("threads", TUNED) == "0"


def test_a_tuning_is_requested_and_its_winner_replaces_a_cached_answer(probe, honed):
    client, query = probe(honed.url), "op=twice&n=400"
    assert client.best(query).match == ""
    job = client("tune", f"{query}&kernels=spin&strategy=default&samples=1&wait=true")
    assert client("wait", f"{job} 60000") == DONE
    best = client.best(query)
    assert (best.us, best.match) == ("400", "exact")

    knobs = {"twin": {"from": 1, "to": 4000, "step": 1}}
    job = client("tune", json.dumps({"op": "twice", "n": 401, "kernels": "spin", "knobs": knobs}))
    assert client("wait", f"{job} 50") in (QUEUED, RUNNING)
    assert client("error") == ""
    assert client("cancel", job) == CANCELLED

    assert client("tune", "op=twic") == "0"
    assert client("wait", "0 1000") == UNKNOWN
    assert 'did you mean "twice"' in client("error")
    assert client("tune", '{"op": ') == "0"
    assert "JSON" in client("error")


def test_answers_are_cached_until_they_expire(probe, mock):
    client, mock.reply = probe(mock.url), ANSWER
    answers = [client.best(f"n={n % 100}") for n in range(300)]
    assert {(each.us, each.fault, each.match) for each in answers} == {("7", "none", "exact stale")}
    assert len(mock.seen) == 100
    client("cache", 50)
    client.best("n=1")
    mock.reply = ANSWER | {"config": {"us": 8}}
    wait_until(lambda: client.best("n=1").us == "8")
    client("cache", 0)
    asked = len(mock.seen)
    client.best("n=1")
    client.best("n=1")
    assert len(mock.seen) == asked + 2


def test_an_answer_outlasts_the_daemon_but_not_its_refusal(probe, mock):
    client, mock.reply = probe(mock.url), ANSWER
    client("cache", 1)
    client.best("n=1")
    mock.status, mock.reply = 502, b"Bad Gateway"
    wait_until(lambda: client.best("n=1").us != "7" or len(mock.seen) > 1)
    assert client.best("n=1").us == "7"
    assert "not as honed does" in client.best("n=2").error
    mock.status, mock.reply = 404, {"error": {"message": "no winner"}}
    wait_until(lambda: client.best("n=1").error == "no winner")


@pytest.mark.parametrize("case", ["gone", "bad address", "no client"])
def test_without_a_daemon_the_fallbacks_are_used(probe, dead_url, case):
    arguments, cause = {
        "gone": ([dead_url], f"no daemon answers at {dead_url}"),
        "bad address": (["file:///x"], "is no address"),
        "no client": ([dead_url, "null"], "no client"),
    }[case]
    client = probe(*arguments)
    best = client.best(TUNED)
    assert (best.kernel, best.us, best.fault, best.time_us) == ("", "-1", "fallback", "0")
    assert cause in best.error
    assert [client("tune", TUNED), client("wait", "1 60000"), client("cancel", 1)] == ["0"] * 3


def test_a_daemon_that_hangs_costs_one_time_out_and_is_used_again_later(probe, start_daemon):
    daemon = start_daemon()
    client = probe(daemon.url)
    client("timeout", 100)
    with frozen(daemon):
        start = time.monotonic()
        errors = {client.best(f"op=add&n={n}").error for n in range(1, 201)}
        assert client("wait", "1 50") == UNKNOWN
        assert time.monotonic() - start < 10  # a time-out for each would be 20 s
    assert errors == {f"{daemon.url} timed out: it did not answer within 100 ms"}
    wait_until(lambda: "has not been tuned" in client.best("op=add&n=1").error)


def test_it_exports_only_its_header_and_cannot_print_or_exit(prefix):
    declared = set(re.findall(r"\b(hone_\w+)\(", (prefix / "include/hone/hone.h").read_text()))
    shared, static = (libraries(prefix) / name for name in ("libhone.so", "libhone.a"))
    assert set(re.findall(r" [A-Z] (\S+)", run("nm", "-D", "--defined-only", shared))) == declared
    names = re.findall(r" [A-Z] (\S+)", run("nm", "-g", "--defined-only", static))
    assert all(name.startswith("hone_") for name in names)
    used = set(re.findall(r" U (\w+)", run("nm", "-D", shared)))
    assert not used & {"stdout", "stderr", "printf", "puts", "perror", "exit", "abort", "sigaction"}


def test_the_header_is_c99_and_cplusplus_and_the_static_library_links(prefix, hone):
    source = hone.folder / "user.c"
    source.write_text("#include <hone/hone.h>\nint main(void) { hone_close(hone_open(0)); }\n")
    flags = ("-Wall", "-Wextra", "-pedantic", "-Werror", *pkg_config(prefix, "--cflags"))
    run("cc", "-std=c99", "-fsyntax-only", source, *flags)
    static = [f.replace("-lhone", "-l:libhone.a") for f in pkg_config(prefix, "--static", "--libs")]
    run("c++", source, "-o", hone.folder / "user", *flags, *static, *sanitizer_flags())
    run(hone.folder / "user")


def test_the_cmake_examples_build_and_run(prefix, hone, honed, dead_url):
    """As one project, so that the compiler is examined once."""
    project = shutil.copytree(prefix / "share/doc/hone/examples", hone.folder / "examples")
    (project / "CMakeLists.txt").write_text("""
        cmake_minimum_required(VERSION 3.16)
        project(all C)
        add_subdirectory(lookup)
        add_subdirectory(tuned_source)
        find_package(hone REQUIRED)
        add_executable(static_lookup lookup/lookup.c)
        target_link_libraries(static_lookup hone::static)""")
    build = hone.folder / "build"
    linker = f"-DCMAKE_EXE_LINKER_FLAGS={' '.join(sanitizer_flags())}"
    honed.tune(op="gemm", n=128, kernels="gemm_tiled", strategy="default", samples=1)
    honed.tune(op="reduce", n=64, kernels="reduce_serial", strategy="default", samples=1)
    run("cmake", "-S", project, "-B", build, linker, env=hone.env)
    run("cmake", "--build", build, "--parallel", 2, env=hone.env)
    assert "is 16256, and should be 16256" in run(build / "tuned_source/multiply")
    assert "reduce_serial takes" in run(build / "lookup/lookup", 64, env=hone.env)
    alone = run(build / "static_lookup", env={"HONE_URL": dead_url})
    assert re.fullmatch("not tuned: no daemon answers .*\nthreads: 1\n", alone)
