/* The CPU back end. Its arguments are the size of all the caches together, and how many of the
 * first threads share a NUMA node. */
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "tuner/base/clock.h"
#include "tuner/worker/backend.h"
#include "tuner/worker/cpu/llvm_openmp.h"
#include "tuner/worker/cpu/packing.h"
#include "tuner/worker/cpu/placement.h"
#include "tuner/worker/cpu/run_delay.h"
#include "tuner/worker/cpu/spot_check.h"
#include "tuner/worker/libraries.h"
#include "tuner/worker/modules.h"
#include "tuner/worker/pool.h"

enum {
    LINE_BYTES = 64,
    POISONED_WORK_BYTES = 1 << 18, /* of the scratch memory, before each repeated call */
    EARLY_CALLS = 4, /* A batch of single calls may end early, so its spot check is among these. */
};

/* A little longer than idle threads spin, as the daemon's side of the device sets them to. */
static const double spin_down_s = 3e-3;

/* What a batch may spend on restoring, beyond as long again as its calls take. */
static const double restoring_s = 2e-3;

/* A sample is disturbed if a thread was kept waiting for this share of it, beyond a wake-up. */
static const double disturbed_share = 0.03;
static const double wake_up_s = 50e-6;

struct cpu {
    struct modules modules;
    size_t cache_bytes;
    int local_threads;
    struct buffer eviction;
    struct packing packing;
    bool last_had_own_threads;
    struct rng rng; /* It is seeded by the clock, so that no kernel can foresee a spot check. */
    /* These are the present request's. */
    const struct kernel_module *module;
    struct workspace *workspace;
    int threads;
};

static void *cpu_open(char *const *arguments, struct error *error)
{
    struct cpu *cpu = allocated(calloc(1, sizeof *cpu), error);
    if (cpu && arguments[0] && arguments[1]) {
        cpu->cache_bytes = strtoull(arguments[0], NULL, 10);
        cpu->local_threads = (int)strtol(arguments[1], NULL, 10);
    }
    if (cpu)
        cpu->rng.state = (uint64_t)(clock_monotonic_s() * 1e9);
    pool_reset(pool_size());
    return cpu;
}

static bool prepare_eviction(struct cpu *cpu, struct error *error)
{
    if (cpu->eviction.data)
        return true;
    /* Twice the caches, as they do not evict strictly by age. */
    if (!buffer_resize(&cpu->eviction, 2 * cpu->cache_bytes, error))
        return false;
    memset(cpu->eviction.data, 1, cpu->eviction.bytes); /* untouched pages all share one frame */
    return true;
}

/* It reads and does not write, so that the timed call has no dirty lines to write back. */
static void evict_caches(const struct cpu *cpu)
{
    const volatile unsigned char *bytes = cpu->eviction.data;
    size_t count = cpu->eviction.bytes;
#pragma omp parallel for schedule(static) num_threads(cpu->threads)
    for (size_t i = 0; i < count; i += LINE_BYTES)
        (void)bytes[i];
}

/* A library that does not use OpenMP has threads of its own. They spin for a while after a call, as
 * ours do, and would take the cores from the next. */
static void let_other_pools_sleep(struct cpu *cpu, bool has_own_threads)
{
    if (has_own_threads || cpu->last_had_own_threads) {
        double until_s = clock_monotonic_s() + spin_down_s;
        while (clock_monotonic_s() < until_s)
            continue; /* to sleep would let the core slow down */
    }
    cpu->last_had_own_threads = has_own_threads;
}

static double time_calls_s(const struct cpu *cpu, int64_t calls)
{
    void (*call)(void **, void *) = cpu->module->call;
    struct workspace *workspace = cpu->workspace;
    void *work = workspace->work.data;
    if (calls == 0)
        return 0;
    double start_s = clock_monotonic_s();
    for (int64_t i = 0; i < calls; i++)
        call(workspace->values, work);
    return clock_monotonic_s() - start_s;
}

/* What reading the clock adds to a timing. */
static double clock_cost_s(void)
{
    double least_s = INFINITY;
    for (int i = 0; i < 16; i++) {
        double start_s = clock_monotonic_s();
        least_s = fmin(least_s, clock_monotonic_s() - start_s);
    }
    return least_s;
}

/* Times calls one by one, as each needs the caches evicted or an inout buffer restored outside the
 * timing. It makes fewer calls than asked if restoring takes far longer than they do. */
static double time_singly_s(struct cpu *cpu, const struct batch *batch, struct spot_check *spots)
{
    double overhead_s = clock_cost_s(), total_s = 0, start_s = clock_monotonic_s();
    int64_t made = 0,
            checked = (int64_t)rng_below(&cpu->rng, (size_t)MIN(batch->calls, EARLY_CALLS));
    do {
        workspace_restore(cpu->workspace);
        if (spots && made == checked)
            spot_check_before(spots, cpu->workspace, &cpu->rng);
        if (batch->cold)
            evict_caches(cpu);
        total_s += time_calls_s(cpu, 1) - overhead_s;
        if (spots && made == checked)
            spot_check_after(spots);
    } while (++made < batch->calls &&
             (batch->cold || clock_monotonic_s() - start_s < 2 * total_s + restoring_s));
    return fmax(total_s, 0) / (double)made;
}

/* Returns the time of one call. Unless `spots` is NULL, one call of the batch gets a spot check. */
static double time_batch_s(struct cpu *cpu, const struct batch *batch, struct spot_check *spots)
{
    if (batch->calls == 0)
        return 0;
    if (batch->cold || workspace_works_in_place(cpu->workspace))
        return time_singly_s(cpu, batch, spots);
    if (!spots)
        return time_calls_s(cpu, batch->calls) / (double)batch->calls;
    int64_t earlier = (int64_t)(rng_next(&cpu->rng) % (uint64_t)batch->calls);
    double total_s = time_calls_s(cpu, earlier);
    spot_check_before(spots, cpu->workspace, &cpu->rng);
    total_s += time_calls_s(cpu, 1);
    spot_check_after(spots);
    total_s += time_calls_s(cpu, batch->calls - earlier - 1);
    return total_s / (double)batch->calls;
}

/* Repeats a call to find races, and stops at the first outputs that differ from those last
 * verified, so that they get checked. The outputs and the scratch memory are blanked each time, or
 * a thread that read too early would find the right values of the call before. */
static void repeat_call(const struct kernel_module *module, struct workspace *workspace,
                        double until_s)
{
    workspace->returned_hash = workspace_hash_outputs(workspace);
    while (workspace->returned_hash == workspace->verified_hash && clock_monotonic_s() < until_s) {
        workspace_reset(workspace);
        memset(workspace->work.data, POISON_BYTE, MIN(workspace->work.bytes, POISONED_WORK_BYTES));
        module->call(workspace->values, workspace->work.data);
        workspace->returned_hash = workspace_hash_outputs(workspace);
    }
}

static enum worker_answer cpu_run(void *state, const struct worker_request *request,
                                  struct workspace *workspace, struct worker_reply *reply,
                                  struct error *error)
{
    struct cpu *cpu = state;
    const struct invocation *invocation = &request->run.invocation;
    const struct batch *batch = &request->run.batch;
    if (batch->cold && !prepare_eviction(cpu, error))
        return ANSWER_FAULT;
    pool_pin_caller(true);
    if (!placement_apply(workspace, invocation->threads, cpu->local_threads, error))
        return ANSWER_FAULT;
    /* Threads that a library starts inherit the caller's pinning, and would all share one core. */
    if (invocation->library)
        pool_pin_caller(false);
    const struct open_module *open = modules_get(&cpu->modules, invocation, error);
    if (!open)
        return ANSWER_CANNOT_LAUNCH;
    cpu->module = open->contents;
    cpu->workspace = workspace;
    cpu->threads = invocation->threads;
    cpu->module->configure(invocation->knobs);
    pool_reset(invocation->threads);
    if (invocation->least_library_threads)
        libraries_set_threads(open->handle, invocation->threads);
    let_other_pools_sleep(cpu, invocation->library
                                   ? !dlsym(open->handle, "omp_get_max_threads")
                                   : llvm_openmp_prepare(open->handle, invocation->threads));
    enum worker_answer packed =
        packing_update(&cpu->packing, cpu->module, invocation, workspace, error);
    if (packed != ANSWER_DONE)
        return packed;

    struct run_delay before;
    run_delay_read(&before);
    double start_s = clock_monotonic_s();
    /* The first call gets a check of its own. Only there can no thread of an earlier call still be
     * writing, which would hide that the kernel does not wait for its threads. */
    struct spot_check first_spots = {0}, spots = {0};
    bool has_spots = request->verb == VERB_SAMPLE && invocation->spot_checks;
    int64_t first_calls = MIN(batch->warm_up_calls, 1);
    time_batch_s(cpu, &(struct batch){.calls = first_calls}, has_spots ? &first_spots : NULL);
    time_batch_s(cpu, &(struct batch){.calls = batch->warm_up_calls - first_calls}, NULL);
    double call_s = time_batch_s(cpu, batch, has_spots ? &spots : NULL);
    if (invocation->repeat_s > 0 && workspace_can_reset(workspace))
        repeat_call(cpu->module, workspace, start_s + invocation->repeat_s);
    double window_s = clock_monotonic_s() - start_s;
    reply->time_us = call_s * 1e6;
    reply->disturbed = run_delay_since_s(&before) > disturbed_share * window_s + wake_up_s;
    if (invocation->least_library_threads &&
        !libraries_check_threads(open->handle, invocation->least_library_threads,
                                 invocation->threads, error))
        return ANSWER_REFUSED;
    bool passed = spot_check_passed(&first_spots, error) && spot_check_passed(&spots, error);
    return passed ? ANSWER_DONE : ANSWER_WRONG;
}

static void cpu_trim(void *state)
{
    packing_trim(&((struct cpu *)state)->packing);
}

const struct backend cpu_backend = {"cpu", cpu_open, cpu_run, cpu_trim};
