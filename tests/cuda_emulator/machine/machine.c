#include "tests/cuda_emulator/machine/machine.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "tests/cuda_emulator/driver/context.h"
#include "tests/cuda_emulator/driver/memory.h"
#include "tests/cuda_emulator/machine/async_copy.h"
#include "tests/cuda_emulator/machine/ptx.h"
#include "tests/cuda_emulator/machine/shared.h"
#include "tests/cuda_emulator/machine/tensor_copy.h"

/* A caller must not keep values in the registers that such a function seems to leave alone. */
#if __has_attribute(noipa)
#define OPAQUE __attribute__((noipa))
#else
#define OPAQUE __attribute__((noinline))
#endif

enum { STACK_BYTES = 256 << 10, FENCE_BYTES = 64 << 10, NULL_PAGE_BYTES = 4096 };

/* Near what the CPU takes, so that the tuner sizes its batches sensibly. */
enum { ACCESS_NS = 20, WAIT_NS = 200 };

enum state { READY, AT_BARRIER, AT_MEETING, AT_MBARRIER, DONE };

typedef void *jump_buffer[5];

struct fiber {
    jump_buffer resume;
    struct range stack;
    struct emulator_index index;
    enum state state;
    int barrier_line;
    unsigned mask;
    warp_action *action;
    void *argument;
};

static struct {
    const struct grid *grid;
    struct emulator_position position;
    struct fiber fibers[MAX_BLOCK_THREADS], *current;
    unsigned thread_count;
    uint64_t elapsed_ns;
    jump_buffer scheduler, way_out;
} machine;

/* The compiler's own jumps make no system call, as swapcontext does, and no sanitizer in the host
 * program intercepts them. */
OPAQUE _Noreturn static void jump(void **to)
{
    __builtin_longjmp(to, 1);
}

OPAQUE static void change_places(void **from, void **to)
{
    if (!__builtin_setjmp(from))
        jump(to);
}

static void wait_in(enum state state)
{
    machine.elapsed_ns += WAIT_NS;
    machine.current->state = state;
    change_places(machine.current->resume, machine.scheduler);
}

static void fiber_main(void)
{
    for (;;) {
        wait_in(DONE);
        machine.grid->call(machine.grid->parameters);
    }
}

OPAQUE static void enter_new_stack(struct range stack)
{
    ucontext_t context;
    getcontext(&context);
    context.uc_stack = (stack_t){.ss_sp = stack.start, .ss_size = stack.bytes};
    context.uc_link = NULL;
    makecontext(&context, fiber_main, 0);
    setcontext(&context);
}

OPAQUE static void create_fiber(struct fiber *fiber)
{
    unsigned char *mapping = mmap(NULL, FENCE_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
                                  MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, FENCE_BYTES, PROT_NONE) != 0)
        abort();
    /* Staggered, or the tops of all the stacks would fall into the same cache sets. */
    size_t stagger = (size_t)(fiber - machine.fibers) % 128 * 320;
    fiber->stack = (struct range){mapping + FENCE_BYTES, STACK_BYTES - stagger};
    machine.current = fiber;
    if (!__builtin_setjmp(machine.scheduler))
        enter_new_stack(fiber->stack);
}

static void select_fiber(struct fiber *fiber)
{
    machine.current = fiber;
    machine.position.thread = fiber->index;
}

/* Lanes that have ended are not waited for. */
static bool hold_meeting(struct fiber *warp, unsigned lane_count, const struct fiber *caller)
{
    void *lanes[WARP_SIZE] = {0};
    for (unsigned lane = 0; lane < lane_count; lane++) {
        if (!(caller->mask >> lane & 1) || warp[lane].state == DONE)
            continue;
        if (warp[lane].state != AT_MEETING || warp[lane].mask != caller->mask ||
            warp[lane].action != caller->action)
            return false;
        lanes[lane] = warp[lane].argument;
    }
    caller->action(lanes, (unsigned)(warp - machine.fibers));
    for (unsigned lane = 0; lane < lane_count; lane++)
        if (lanes[lane])
            warp[lane].state = READY;
    return true;
}

/* Until each lane has ended or waits for another warp. Returns a lane that waits on an mbarrier, or
 * NULL. */
static struct fiber *run_warp(struct fiber *warp, unsigned lane_count)
{
    for (struct fiber *fiber = warp; fiber < warp + lane_count; fiber++)
        fiber->state = fiber->state == AT_MBARRIER ? READY : fiber->state;
    for (bool met = true; met;) {
        for (struct fiber *fiber = warp; fiber < warp + lane_count; fiber++) {
            if (fiber->state == READY) {
                select_fiber(fiber);
                change_places(machine.scheduler, fiber->resume);
            }
        }
        met = false;
        for (struct fiber *fiber = warp; fiber < warp + lane_count; fiber++)
            met |= fiber->state == AT_MEETING && hold_meeting(warp, lane_count, fiber);
    }
    for (struct fiber *fiber = warp; fiber < warp + lane_count; fiber++)
        if (fiber->state == AT_MBARRIER)
            return fiber;
    for (struct fiber *fiber = warp; fiber < warp + lane_count; fiber++) {
        select_fiber(fiber);
        if (fiber->state == AT_MEETING)
            emulator_fault(CUDA_ERROR_LAUNCH_FAILED, "the mask %#x names lanes that never arrive",
                           fiber->mask);
    }
    return NULL;
}

/* False when the block has ended. */
static bool pass_barrier(void)
{
    const struct fiber first = machine.fibers[0];
    for (unsigned thread = 0; thread < machine.thread_count; thread++) {
        struct fiber *fiber = &machine.fibers[thread];
        select_fiber(fiber);
        if (fiber->state != first.state ||
            (first.state == AT_BARRIER && fiber->barrier_line != first.barrier_line))
            emulator_fault(CUDA_ERROR_LAUNCH_FAILED,
                           "divergent barrier: not every thread reaches the one on line %d",
                           first.state == AT_BARRIER ? first.barrier_line : fiber->barrier_line);
        fiber->state = READY;
    }
    shared_order_block();
    return first.state == AT_BARRIER;
}

/* Returns whether a thread still waits on an mbarrier. */
static bool run_warps(void)
{
    struct fiber *waiting = NULL;
    uint64_t changes = mbarrier_changes();
    for (unsigned first = 0; first < machine.thread_count; first += WARP_SIZE) {
        unsigned left = machine.thread_count - first;
        struct fiber *lane = run_warp(&machine.fibers[first], left < WARP_SIZE ? left : WARP_SIZE);
        waiting = lane ? lane : waiting;
    }
    if (waiting && changes == mbarrier_changes()) {
        select_fiber(waiting);
        emulator_fault(CUDA_ERROR_LAUNCH_FAILED,
                       "an mbarrier's phase never ends: its arrivals or its bytes do not add up");
    }
    return waiting != NULL;
}

static void run_block(void)
{
    shared_begin_block(machine.grid);
    async_copy_begin_block(machine.thread_count);
    tensor_copy_begin_block();
    while (run_warps() || pass_barrier())
        continue;
}

static struct emulator_index index_of(size_t number, struct emulator_index size)
{
    return (struct emulator_index){(unsigned)(number % size.x),
                                   (unsigned)(number / size.x % size.y),
                                   (unsigned)(number / size.x / size.y)};
}

OPAQUE static void run_blocks(const struct grid *grid)
{
    for (unsigned thread = 0; thread < machine.thread_count; thread++) {
        struct fiber *fiber = &machine.fibers[thread];
        if (!fiber->stack.start)
            create_fiber(fiber);
        fiber->index = index_of(thread, grid->block_size);
        fiber->state = READY;
    }
    for (size_t block = 0; block < (size_t)grid->size.x * grid->size.y * grid->size.z; block++) {
        machine.position.block = index_of(block, grid->size);
        run_block();
    }
}

uint64_t machine_run(const struct grid *grid)
{
    machine.elapsed_ns = 0;
    machine.grid = grid;
    machine.position.grid_size = grid->size;
    machine.position.block_size = grid->block_size;
    machine.thread_count = grid->block_size.x * grid->block_size.y * grid->block_size.z;
    ptx_forget();
    if (!__builtin_setjmp(machine.way_out))
        run_blocks(grid);
    machine.grid = NULL;
    return machine.elapsed_ns;
}

unsigned machine_thread(void)
{
    return (unsigned)(machine.current - machine.fibers);
}

unsigned machine_cluster_rank(void)
{
    struct emulator_index block = machine.position.block, size = machine.grid->cluster_size;
    return block.x % size.x + size.x * (block.y % size.y + size.y * (block.z % size.z));
}

void machine_yield(void)
{
    wait_in(AT_MBARRIER);
}

void machine_meet(unsigned mask, warp_action *action, void *argument)
{
    if (!(mask >> machine_thread() % WARP_SIZE & 1))
        emulator_fault(CUDA_ERROR_LAUNCH_FAILED, "the mask %#x leaves out a lane that uses it",
                       mask);
    machine.current->mask = mask;
    machine.current->action = action;
    machine.current->argument = argument;
    wait_in(AT_MEETING);
}

const struct emulator_position *emulator_position(void)
{
    return &machine.position;
}

void emulator_barrier(int line)
{
    machine.current->barrier_line = line;
    wait_in(AT_BARRIER);
}

void emulator_access(const void *address, unsigned long bytes, enum emulator_access access)
{
    machine.elapsed_ns += ACCESS_NS;
    /* With no grid it is a module's constructor, which runs as the module is loaded. */
    if (!machine.grid || range_holds(machine.current->stack, address, bytes) ||
        shared_access(address, bytes, access, machine_thread()) || memory_holds(address, bytes) ||
        range_holds(machine.grid->image, address, bytes))
        return;
    emulator_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: a %s of %lu bytes at %p%s",
                   access == EMULATOR_READ ? "read" : "write", bytes, address,
                   (uintptr_t)address < NULL_PAGE_BYTES ? ", a null pointer" : "");
}

void emulator_fault(int code, const char *format, ...)
{
    char what[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    struct emulator_index thread = machine.position.thread, block = machine.position.block;
    context_kill((CUresult)code, "%s, in thread (%u, %u, %u) of block (%u, %u, %u)", what, thread.x,
                 thread.y, thread.z, block.x, block.y, block.z);
    jump(machine.way_out);
}
