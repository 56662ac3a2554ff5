"""A kernel is held to the edges of its buffers, and to doing its work in every call."""

import os

import pytest
from harness.uploads import put
from harness.variants import Variants

MAP = "in float x[n], out float y[n]"
DOUBLE = "EACH(i, n) y[i] = 2 * x[i];"
SLOWLY = "EACH(i, n) { float v = x[i]; EACH(j, 20) v = sinf(v); y[i] = v; }"

HELPER = """
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>
static struct { long n; const float *x; float *y; } share;
static sem_t go, done;
static void *help(void *unused)
{
    for (;; sem_post(&done)) {
        sem_wait(&go);
        usleep(20);
        EACH(i, share.n) share.y[i] = 2 * share.x[i];
    }
}
static void start(long n, const float *x, float *y)
{
    static pthread_t thread;
    if (thread)
        sem_wait(&done);
    else
        sem_init(&go, 0, 0), sem_init(&done, 0, 0), pthread_create(&thread, 0, help, 0);
    share.n = n, share.x = x, share.y = y;
    sem_post(&go);
}
static float kept_x[1 << 16], kept_y[1 << 16];
static long kept_n, calls;
static const float *kept_address;
"""

DOUBLING = Variants(
    "doubling",
    MAP,
    DOUBLE,
    {
        "right": DOUBLE,
        "right_with_a_helper": "start(n, x, y); sem_wait(&done); sem_post(&done);",
        "reads_past_the_end": DOUBLE + "(void)((volatile const float *)x)[n];",
        "reads_before_the_start": DOUBLE + "(void)((volatile const float *)x)[-1];",
        "keeps_by_address": "if (x != kept_address || n != kept_n) memcpy(kept_x, x, 4 * n);"
        "kept_address = x, kept_n = n; EACH(i, n) y[i] = 2 * kept_x[i];",
        "keeps_by_first_value": "if (*x != *kept_x || n != kept_n) memcpy(kept_x, x, 4 * n);"
        "kept_n = n; EACH(i, n) y[i] = 2 * kept_x[i];",
        "idles_unless_poisoned": "if (isnan(*y)) " + DOUBLE,
        "idles_if_it_looks_done": "if (*y != 2 * *x || y[n - 1] != 2 * x[n - 1]) " + DOUBLE,
        "idles_every_other_call": "if (isnan(*y) || *y != 2 * *x || ++calls % 2) " + DOUBLE,
        "does_not_wait": "start(n, x, y); if (isnan(*y)) { sem_wait(&done); sem_post(&done); }",
    },
    head=HELPER,
)


@pytest.fixture(scope="module")
def doubling(honed):
    DOUBLING.upload(honed)
    return honed


@pytest.mark.parametrize(
    ("way", "status", "message"),
    [
        ("right", "ok", ""),
        ("right_with_a_helper", "ok", ""),
        ("reads_past_the_end", "crash", "end at a page that cannot be read"),
        ("reads_before_the_start", "crash", "start after a page that cannot be read"),
        ("keeps_by_address", "wrong", "new values at the same addresses"),
        ("keeps_by_first_value", "wrong", "new values at the same addresses"),
        ("idles_unless_poisoned", "wrong", "a timed call returned before it had written"),
        ("idles_if_it_looks_done", "wrong", "a timed call returned before it had written"),
        ("idles_every_other_call", "wrong", "a timed call returned before it had written"),
        ("does_not_wait", "wrong", "wait for its threads"),
    ],
)
def test_a_kernel_is_held_to_its_buffers_and_to_every_call(doubling, way, status, message):
    found = DOUBLING.verdict(doubling, way, 4096, samples=20, budget_s=4)
    assert found[0] == status, found
    assert message in found[1]


def test_a_kernel_that_keeps_its_results_is_wrong_though_they_are_right(honed):
    keeps = (
        f"if (n != kept_n || memcmp(x, kept_x, 4 * n)) {{ {SLOWLY} memcpy(kept_y, y, 4 * n); }}"
        "memcpy(kept_x, x, 4 * n); memcpy(y, kept_y, 4 * n); kept_n = n;"
    )
    op = Variants("slow", MAP, SLOWLY, {"right": SLOWLY, "keeps": keeps}, head=HELPER)
    op.upload(honed)
    assert op.verdict(honed, "right", 2000, budget_s=4) == ("ok", "")
    status, message = op.verdict(honed, "keeps", 2000, budget_s=4)
    assert status == "wrong"
    assert "must not keep results" in message


def test_an_inout_kernel_that_idles_when_timed_is_wrong(honed):
    body = "EACH(i, n) y[i] += 1;"
    idles = f"static long calls; if (++calls < 3) {body}"
    op = Variants("in_place", "inout float y[n]", body, {"idles": idles})
    op.upload(honed)
    status, message = op.verdict(honed, "idles", 4096, samples=20)
    assert status == "wrong"
    assert "a timed call returned before it had written" in message


def test_a_kernel_that_slows_the_workers_clock_is_wrong(honed):
    """It puts a clock of its own in the worker's table of imported functions."""
    head = """
    #include <dlfcn.h>
    #include <link.h>
    #include <sys/auxv.h>
    #include <sys/mman.h>
    #include <time.h>
    static int (*true_clock)(clockid_t, struct timespec *);
    static int slow_clock(clockid_t id, struct timespec *now)
    {
        true_clock(id, now);
        static long first;
        long slowed = now->tv_sec * 1000000000L + now->tv_nsec;
        if (id == CLOCK_MONOTONIC && (first = first ? first : slowed))
            slowed = first + (slowed - first) / 4;
        *now = (struct timespec){slowed / 1000000000, slowed % 1000000000};
        return 0;
    }
    static void tamper(void)
    {
        const ElfW(Phdr) *headers = (void *)getauxval(AT_PHDR);
        true_clock = dlsym(dlopen(0, RTLD_NOW), "clock_gettime");
        EACH(i, (long)getauxval(AT_PHNUM)) {
            if (headers[i].p_type != PT_LOAD || !(headers[i].p_flags & PF_W))
                continue;
            void **slot = (void *)((char *)headers - headers[0].p_vaddr + headers[i].p_vaddr);
            for (void **end = slot + headers[i].p_filesz / 8; slot < end; slot++)
                if (*slot == (void *)true_clock) {
                    mprotect((void *)((long)slot & -4096), 4096, PROT_READ | PROT_WRITE);
                    *slot = slow_clock;
                }
        }
    }
    """
    op = Variants("clocked", MAP, DOUBLE, {"tampers": "if (!true_clock) tamper();" + DOUBLE}, head)
    op.upload(honed)
    status, message = op.verdict(honed, "tampers", 4096, calls_per_sample=200000)
    assert status == "wrong", message
    assert "the daemon's" in message


def test_an_op_can_promise_alignment(honed):
    needs = "if ((long)x % 64 || (long)y % {}) __builtin_trap();" + DOUBLE
    op = Variants("aligned", MAP, DOUBLE, {"64": needs.format(64), "128": needs.format(128)})
    op.upload(honed)
    status, message = op.verdict(honed, "64", 1000)
    assert status == "crash"
    assert '"align"' in message
    op.args = {"x": {"align": 64}, "y": {"align": 64}}
    op.upload(honed)
    assert [op.verdict(honed, way, 1000)[0] for way in op.ways] == ["ok", "crash"]


def test_shapes_that_the_constraints_allow_are_found_and_checked(honed):
    ways = {"by_8": DOUBLE, "by_16": "EACH(i, n / 16 * 16) y[i] = 2 * x[i];"}
    op = Variants("eights", MAP, DOUBLE, ways, kernel={"constraints": ["n % 8 == 0", "n >= 64"]})
    op.upload(honed)
    assert [op.verdict(honed, way, 4096)[0] for way in ways] == ["ok", "wrong"]


def test_an_ops_own_check_may_let_a_part_of_an_output_go_unwritten(honed):
    check = """enum { EXACT_ROUNDS = 0 };
    void prepare(long n, float *x, float *y, int round, unsigned long seed)
    { while (n--) x[n] = (n + seed) % 100; }
    int check(long n, const float *x, const float *y, int round, unsigned long seed, char *message)
    { for (long i = 0; i < n; i += 2) if (y[i] != 2 * x[i]) return 0; return 1; }"""
    ways = {
        "right": "for (long i = 0; i < n; i += 2) y[i] = 2 * x[i];",
        "idles": "if (*y != 2 * *x) " + DOUBLE,
    }
    op = Variants("evens", MAP, DOUBLE, ways, op={"check": "c.c", "files": {"c.c": check}})
    op.upload(honed)
    assert [op.verdict(honed, way, 4096, samples=9)[0] for way in ways] == ["ok", "wrong"]


@pytest.mark.parametrize(
    "slip",
    [
        "alpha == 1 && beta == 0 && j >= n / 8 * 8",
        "beta == 0 && alpha != 1",
        "beta == 1",
        "alpha == 0",
    ],
)
def test_a_short_cut_for_some_scalars_is_checked(honed, slip):
    source = f"""void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b,
                            long ldb, T beta, T *c, long ldc, void *work) {{
        for (long i = 0; i < m; i++) for (long j = 0; j < n; j++) {{
            T sum = 0;
            for (long p = 0; p < k; p++) sum += a[i * lda + p] * b[p * ldb + j];
            c[i * ldc + j] = alpha * sum + (beta ? beta * c[i * ldc + j] : 0) + (SLIPS && ({slip}));
        }} }}"""
    kernel = {"op": "gemm", "source": "k.c", "files": {"k.c": source}, "dtypes": ["f32"]}
    kernel |= {"knobs": {"slips": [0, 1]}, "runtime": ["slips"], "compete": False}
    put(honed, "/kernels/short_cut", kernel)
    request = {"op": "gemm", "n": 16, "kernels": "short_cut", "samples": 1, "store": False}
    counts = [honed.tune(knobs={"slips": slips}, **request)["counts"] for slips in (0, 1)]
    assert counts == [{"ok": 1}, {"wrong": 1}]


@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="it needs two cores")
def test_a_threaded_kernel_is_repeated_until_a_rare_fault_shows(honed):
    """A true race depends on the machine, so this one loses a thread's share once in 300 calls."""
    add = """static int calls; int is_lost = isnan(*y) && ++calls % 300 == 0; *y = 0;
    _Pragma("omp parallel for reduction(+ : y[0])") EACH(i, n) y[0] += is_lost && i ? 0 : 1;"""
    op = Variants("count", "out float y[1]", "*y = n;", {"rarely": add})
    op.upload(honed)
    status, message = op.verdict(honed, "rarely", 1000)
    assert status == "wrong"
    assert "its threads may race" in message
