"""What is compiled is what was hashed: headers, knobs' macros, and the files of the build cache."""

import random
import signal
import subprocess

import pytest
from harness.daemon import Daemon, wait_until
from harness.emulator import emulated, needs_toolkit, only
from harness.uploads import LOOP, negation, negator, put, send

QUICK = {"op": "neg", "n": 9, "dtype": "f32", "strategy": "exhaustive", "samples": 1}
BY_SIGN = "for (long i = 0; i < n; i++) y[i] = SIGN x[i];"
RIGHT, WRONG = "#define SIGN -\n", "#define SIGN +\n"
CUDA = {
    "op": "neg",
    "device": "cuda",
    "source": "k.cu",
    "dtypes": ["f32"],
    "launches": [{"entry": "neg", "grid": [1], "block": [1]}],
}


def cuda_negator(head, **fields):
    source = f'{head}\nextern "C" __global__ void neg(long n, const T *x, T *y) {{ {BY_SIGN} }}'
    return CUDA | {"files": {"k.cu": source}} | fields


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """A folder that compilers may read."""
    return tmp_path_factory.mktemp("shared $ #")


@pytest.fixture(scope="module")
def node(tmp_path_factory, shared):
    with Daemon(tmp_path_factory.mktemp("node"), "--readable", shared) as daemon:
        put(daemon, "/ops/neg", negation(dtypes=["f32"]))
        yield daemon


@pytest.fixture
def folder(shared, tmp_path):
    (shared / tmp_path.name).mkdir()
    return shared / tmp_path.name


def statuses(daemon, kernel, **fields):
    job = daemon.bench(**QUICK | fields, kernels=kernel)
    return [trial["status"] for trial in daemon.trials(job["id"])]


def staleness(daemon, kernel, **query):
    return daemon.get("/best", op="neg", n=9, dtype="f32", kernel=kernel, **query)["stale"]


def refusal(daemon, path, body):
    return send(daemon, "PUT", path, body).json["error"]["message"]


@pytest.mark.parametrize(
    ("head", "flags"),
    [
        ('#include "outer.h"', ["-I{}"]),
        ("#include <outer.h>", ["-I", "{}"]),
        ('#include "outer.h"', ["-iquote", "{}"]),
    ],
)
def test_a_header_on_the_include_path_is_part_of_the_source(node, folder, head, flags):
    (folder / "outer.h").write_text('#include "sign.h"\n')
    (folder / "sign.h").write_text(RIGHT)
    flags = [flag.format(folder) for flag in flags]
    put(node, "/kernels/on_path", negator("neg", BY_SIGN, head, flags=flags))
    assert statuses(node, "on_path") == ["ok"]
    (folder / "sign.h").write_text(WRONG)
    exported = node.get("/best/source", op="neg", n=9, dtype="f32", kernel="on_path")
    assert RIGHT in exported
    assert "outer.h" not in exported
    node.process.send_signal(signal.SIGHUP)
    assert wait_until(lambda: staleness(node, "on_path")) == "the kernel's source changed"
    assert statuses(node, "on_path") == ["wrong"]


def test_headers_that_depend_on_their_place_are_left_to_the_compiler(node, folder):
    for name, text in ("first", "#include_next <sign.h>\n"), ("second", RIGHT):
        (folder / name).mkdir()
        (folder / name / "sign.h").write_text(text)
    flags = [f"-I{folder}/first", f"-I{folder}/second"]
    put(node, "/kernels/next", negator("neg", BY_SIGN, "#include <sign.h>", flags=flags))
    assert statuses(node, "next") == ["ok"]


def test_a_header_that_compilers_may_not_read_is_not_read_for_them(node, folder, tmp_path):
    (tmp_path / "private.h").write_text("#error the secret\n")
    (folder / "link.h").symlink_to(tmp_path / "private.h")
    (folder / "outer.h").write_text('#include "link.h"\n')
    for name, where in ("private.h", tmp_path), ("link.h", folder), ("outer.h", folder):
        kernel = negator("neg", head=f"#include <{name}>", flags=[f"-I{where}"])
        message = refusal(node, "/kernels/nosy", kernel)
        assert "Permission denied" in message
        assert "the secret" not in message


def test_a_build_is_made_again_when_a_file_that_the_compiler_read_changes(node, folder):
    """The name is pasted together, so that only the compiler can know it."""
    head = f'__asm__(".data; factor: .inc" "bin \\"{folder}" "/factor\\"; .text");\n'
    head += 'extern const signed char factor __attribute__((visibility("hidden")));'
    (folder / "factor").write_bytes(b"\xff")
    put(node, "/kernels/table", negator("neg", BY_SIGN.replace("SIGN", "factor *"), head))
    assert statuses(node, "table") == ["ok"]
    (folder / "factor").write_bytes(b"\x01")
    assert statuses(node, "table") == ["wrong"]


@needs_toolkit
def test_the_real_nvrtc_says_which_headers_it_read(start_daemon, folder, tmp_path):
    gpu = emulated(only(tmp_path / "lib", "libcuda.so.1"), devices=1)
    daemon = start_daemon("--readable", folder, env=gpu)
    put(daemon, "/ops/neg", negation())
    (folder / "sign.h").write_text(RIGHT)
    flags = ["--include-path", str(folder), "-Xptxas", "-O2", "-D", "HEADER=<sign.h>"]
    put(daemon, "/kernels/gpu", cuda_negator("#include HEADER", flags=flags))
    listed = f" {folder}/sign.h\n".encode()
    assert any(listed in path.read_bytes() for path in (daemon.state / "cache").glob("?" * 32))
    (folder / "sign.h").write_text("#error changed\n")
    message = refusal(daemon, "/kernels/gpu", cuda_negator("#include HEADER", flags=flags))
    assert "changed" in message
    assert "__nv_" not in message
    (folder / "sign.h").write_text(RIGHT + "#undef TILE\n#define TILE 4\n")
    kernel = cuda_negator("#include HEADER // TILE", flags=flags, knobs={"tile": [1]})
    assert "redefines TILE" in refusal(daemon, "/kernels/gpu", kernel)


@pytest.mark.parametrize(
    ("knob", "head", "fields", "message"),
    [
        ("bufsiz", "#include <stdio.h>", {}, "a header that the source includes redefines BUFSIZ"),
        ("char_bit", "#include <limits.h>", {"runtime": ["char_bit"]}, "redefines CHAR_BIT"),
        ("tile", "#undef TILE\n#define TILE 2", {}, "the source defines TILE itself"),
        ("tile", "#define TILE 2.5\nint a = TILE;\n#undef TILE", {}, "defines TILE itself"),
        ("tile", "", {"flags": ["-D", "TILE=2"]}, "TILE is a macro already"),
        ("dtype_f32", "", {}, "DTYPE_F32 is a macro already"),
        ("tile", "#undef SHAPE_N\n#define SHAPE_N 9", {"specialize": True}, "defines SHAPE_N"),
    ],
)
def test_a_knob_that_anything_redefines_is_an_error(node, knob, head, fields, message):
    kernel = negator("neg", f"{LOOP} // {knob.upper()}\n", head, knobs={knob: [2, 4]}, **fields)
    assert message in refusal(node, "/kernels/overruled", kernel)


def test_an_option_that_a_references_header_redefines_is_an_error(node):
    op = negation(options={"bufsiz": 1}, dtypes=["f32"])
    op["files"]["reference.c"] = "#include <stdio.h>\n" + op["files"]["reference.c"]
    assert "redefines BUFSIZ, so the option" in refusal(node, "/ops/overruled", op)


@pytest.mark.parametrize(
    "head", ["#ifndef TILE\n#define TILE 0\n#endif\nint a = TILE;", "int a = TILE;\n#undef TILE"]
)
def test_a_source_may_have_a_fallback_for_a_knob_or_clear_it_after_use(node, head):
    body = f"if (a == 2) {LOOP}"
    put(node, "/kernels/tidy", negator("neg", body, head, knobs={"tile": [2, 4]}))
    assert sorted(statuses(node, "tidy")) == ["ok", "wrong"]


def random_header(rng, number, count):
    """It adds its number to a list. Its includes, and its #pragma once, may be under an #if."""
    once = rng.choice(["#pragma once", "#pragma once", "#if WAY & 1\n#pragma once\n#endif", ""])
    lines = [once if number else "", f"{number},", "#define NO_DIRECTIVE(iface) \\\n#iface"]
    for _ in range(3 if number + 1 < count else 0):
        one, other = (f'#include "{rng.randrange(number + 1, count)}.h"' for _ in range(2))
        branches = f"#if WAY & {rng.choice([1, 2])}\n{one}\n#else\n{other}\n#endif"
        lines.append(rng.choice([one, branches]))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("seed", range(3))
def test_pragma_once_means_what_it_does_to_the_compiler(node, tmp_path, seed):
    rng = random.Random(seed)
    headers = {f"{number}.h": random_header(rng, number, 6) for number in range(6)}
    for name, text in headers.items():
        (tmp_path / name).write_text(text)
    head = 'static const char got[] = {\n#include "0.h"\n};\n'
    for way in range(4):
        command = ["cc", "-E", "-P", f"-DWAY={way}", tmp_path / "0.h"]
        wanted = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        head += f"#if WAY == {way}\nstatic const char wanted[] = {{{wanted}}};\n#endif\n"
    body = f"if (sizeof got == sizeof wanted && !__builtin_memcmp(got, wanted, sizeof got)) {LOOP}"
    kernel = negator("neg", body, head, knobs={"way": list(range(4))})
    kernel["files"] |= headers
    put(node, "/kernels/once", kernel)
    assert statuses(node, "once") == ["ok"] * 4


@pytest.mark.parametrize("damage", ["emptied", "cut", "one bit", "swapped"])
def test_a_damaged_cache_file_is_built_again(node, damage):
    put(node, "/kernels/plain", negator("neg"))
    assert statuses(node, "plain") == ["ok"]
    paths = list((node.state / "cache").glob("?" * 32))
    good = [path.read_bytes() for path in paths]
    for path, data, other in zip(paths, good, good[1:] + good[:1], strict=True):
        flipped = data[:4096] + bytes(byte ^ 1 for byte in data[4096:4097]) + data[4097:]
        forms = {"emptied": b"", "cut": data[:4200], "one bit": flipped, "swapped": other}
        path.write_bytes(forms[damage])
    damaged = {path: path.stat().st_ino for path in paths}
    assert statuses(node, "plain") == ["ok"]
    rebuilt = [path for path, inode in damaged.items() if path.stat().st_ino != inode]
    assert len(rebuilt) >= 2  # the kernel, and the op's reference
