"""A user's op, whose kernels tell which of them ran, and how."""

import ctypes
import json
import shutil
import threading
from collections import namedtuple

import pytest
from harness.exported import Exported, run, symbols_of
from harness.manifests import read_manifest

Report = namedtuple("Report", "mark threads work")
REFERENCE, BONUS = 0, 10


def report(stamp, n):
    y = (ctypes.c_double * 3)()
    stamp((ctypes.c_double * 1)(12345), n, y)
    return Report(*map(int, y))


def is_right(stamp, n):
    y = (ctypes.c_double * (n + 1))()
    stamp((ctypes.c_double * (n + 1))(*range(n)), n, y)
    return list(y) == [*range(1, n + 1), 0]


@pytest.fixture(scope="module")
def cores(honed):
    return min(2, honed.get("/devices")["devices"][0]["cores"])


@pytest.fixture(scope="module")
def every_shape(honed, win, cores, tmp_path_factory):
    for n, mark, threads in (16, 1, 1), (256, 2, cores), (1024, 3, 1), (65536, 1, 1):
        win(honed, "stamp_cluttered", {"mark": mark, "threads": threads}, op="stamp", n=n)
    return Exported(honed, tmp_path_factory.mktemp("all"), op="stamp", shapes="all")


@pytest.fixture(scope="module")
def stamp(every_shape):
    return every_shape.load("-Wall", "-Wextra")


@pytest.fixture
def kernels(user_kernels, tmp_path):
    """A copy for a test to change."""
    return shutil.copytree(user_kernels / "stamp", tmp_path / "kernels")


def test_all_shapes_picks_the_nearest_by_ratio(stamp):
    marks = {4: 1, 16: 1, 60: 1, 68: 2, 256: 2, 1024: 3, 8188: 3, 8196: 1, 1 << 20: 1}
    assert {n: report(stamp, n).mark - BONUS for n in marks} == marks


def test_a_nearer_winner_whose_constraints_fail_is_passed_over(stamp):
    assert [report(stamp, n).mark - BONUS for n in (996, 1000)] == [2, 3]


def test_the_reference_serves_an_op_with_no_general_kernel(stamp):
    assert [report(stamp, n).mark for n in (0, 1, 255)] == [REFERENCE] * 3
    assert all(is_right(stamp, n) for n in (0, 1, 4, 255, 256, 1000, 9000))


def test_a_source_with_global_names_exports_none_of_them(every_shape, stamp):
    assert every_shape.text.count("Part ") == 4  # two shapes share one
    assert symbols_of(every_shape.library) == ["hone_stamp"]


@pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
def test_clang_takes_the_file_too(every_shape):
    run(f"clang -Wall -fsyntax-only -I. {every_shape.path.name}", every_shape.path.parent)


def test_it_sets_its_own_thread_count_and_leaves_the_callers(stamp, cores):
    openmp, seen = ctypes.CDLL("libgomp.so.1"), []

    def call():
        openmp.omp_set_num_threads(5)
        openmp.omp_set_dynamic(1)
        seen.extend(report(stamp, n).threads for n in (16, 256))
        seen.extend([openmp.omp_get_max_threads(), openmp.omp_get_dynamic()])

    thread = threading.Thread(target=call)
    thread.start()
    thread.join()
    assert seen == [1, cores, 5, 1]


def test_each_thread_has_scratch_of_its_own_until_it_ends(every_shape, stamp, cores):
    folder = every_shape.path.parent
    (folder / "main.c").write_text("""
        #include <malloc.h>
        #include <omp.h>
        #include <pthread.h>
        #include <stdio.h>
        void hone_stamp(const double *x, int n, double *y);
        static const double asking = 12345;
        static size_t held(void) { return mallinfo2().uordblks + mallinfo2().hblkhd; }
        static void *call(void *during)
        {
            double y[3];
            hone_stamp(&asking, 1 << 20, y);
            hone_stamp(&asking, 1 << 22, y);
            *(size_t *)during = held();
            return 0;
        }
        int main(void)
        {
            pthread_t thread;
            size_t during;
            pthread_create(&thread, 0, call, &during);
            pthread_join(thread, 0);
            printf("%zu %zu", during >> 20, held() >> 20);
            double y[2][3];
            #pragma omp parallel num_threads(2)
            hone_stamp(&asking, 256, y[omp_get_thread_num()]);
            printf(" %.0f %.0f %.0f", y[0][1], y[0][2], y[1][2]);
        }""")
    run("cc -fopenmp main.c -o program -L. -lhone_stamp -Wl,-rpath,.", folder)
    during_mib, after_mib, nested_threads, *work = map(int, run("./program", folder).split())
    assert (32 <= during_mib < 40, after_mib) == (True, 0)
    assert nested_threads == cores
    assert len(set(work)) == 2
    assert all(address and address % 4096 == 0 for address in work)


def test_a_specialized_winner_keeps_to_its_shape_and_its_flags(
    start_daemon, win, kernels, tmp_path
):
    op = json.loads((kernels / "op.json").read_text())
    (kernels / "op.json").write_text(json.dumps(op | {"general": "stamp_cluttered"}))
    daemon = start_daemon("--kernels", kernels)
    win(daemon, "stamp_fixed", op="stamp", n=12)
    exported = Exported(daemon, tmp_path, op="stamp", n=12, name="fixed")
    assert "-lresolv" in exported.command
    assert "\n-I/nowhere/*/it's */ here/*\n" in run(f"printf '%s\\n' {exported.command}", tmp_path)
    stamp = exported.load("-Wall")
    assert [report(stamp, n).mark for n in (12, 8, 13)] == [57, 1 + BONUS, REFERENCE]
    assert all(is_right(stamp, n) for n in (12, 8, 13))

    with (kernels / "stamp_fixed.c").open("a") as source:
        source.write("/* changed */\n")
    daemon.restart()
    assert "STALE: the kernel's source changed" in Exported(daemon, tmp_path, op="stamp", n=12).text

    (kernels / "stamp_fixed.json").unlink()
    daemon.restart()
    gone = daemon.expect(404, "GET", "/best/source?op=stamp&n=12")
    assert "no longer installed" in gone["error"]["message"]
    daemon.expect(404, "GET", "/best/source?op=stamp&shapes=all")


def test_near_a_specialized_winner_the_general_kernel_has_its_default_for_that_shape(
    start_daemon, win, kernels, tmp_path
):
    def change(name, **fields):
        (kernels / name).write_text(json.dumps(read_manifest(kernels / name) | fields))

    change("op.json", general="stamp_cluttered")
    change("stamp_cluttered.json", default={"mark": "1 if n < 100 else 3", "threads": 1})
    daemon = start_daemon("--kernels", kernels)
    for n in 12, 1024:
        win(daemon, "stamp_fixed", op="stamp", n=n)
    stamp = Exported(daemon, tmp_path, op="stamp", shapes="all").load("-Wall")
    assert [report(stamp, n).mark for n in (12, 16, 2048)] == [57, 1 + BONUS, 3 + BONUS]


def test_an_op_whose_dims_no_argument_gives_is_refused(honed, win):
    win(honed, "nameless_plain", op="nameless", n=3)
    error = honed.expect(400, "GET", "/best/source?op=nameless&n=3")["error"]
    assert '{"name": "n", "type": "long", "value": "n"}' in error["message"]


@pytest.mark.parametrize(
    ("query", "field"),
    [
        *((f"n=16&name={name}", "name") for name in ("", "2x", "a%20b", "a*/", "x" * 48)),
        *((f"n=16&name={name}", "name") for name in ("int", "class", "free", "sqrt", "hone0_add")),
        ("n=16..2", "n"),
        ("shapes=some", "shapes"),
        ("n=16&nmae=f", "nmae"),
        ("", "n"),
    ],
)
def test_a_bad_query_is_refused_in_json(honed, every_shape, query, field):
    assert honed.expect(400, "GET", f"/best/source?op=stamp&{query}")["error"]["field"] == field
