#include "tests/cuda_emulator/machine/tensor_copy.h"

#include <cuda.h>
#include <string.h>

#include "tests/cuda_emulator/machine/shared.h"

enum { MAX_LOADS = 256, MAX_BARRIERS = 64, BOX_ALIGNMENT = 128 };

struct box {
    struct emulated_map map;
    int corner[MAP_AXES];
    unsigned shared_at, barrier_at, thread;
};

struct mbarrier {
    unsigned at, parity;
    int64_t arrivals, missing_arrivals, missing_bytes;
};

static struct {
    struct box loads[MAX_LOADS];
    struct mbarrier barriers[MAX_BARRIERS];
    size_t load_count, barrier_count;
    uint64_t changes;
} engine;

void tensor_copy_begin_block(void)
{
    engine.load_count = engine.barrier_count = 0;
}

uint64_t mbarrier_changes(void)
{
    return engine.changes;
}

static struct mbarrier *find_barrier(uint64_t at, bool is_new)
{
    shared_at((unsigned)at, sizeof(uint64_t));
    for (size_t i = 0; i < engine.barrier_count; i++)
        if (engine.barriers[i].at == at)
            return &engine.barriers[i];
    if (!is_new || engine.barrier_count == MAX_BARRIERS)
        emulator_fault(CUDA_ERROR_LAUNCH_FAILED, "%s",
                       is_new ? "too many mbarriers to emulate" : "an mbarrier is uninitialised");
    return &engine.barriers[engine.barrier_count++];
}

void mbarrier_init(struct instruction *init)
{
    int64_t arrivals = (int64_t)init->values[1];
    *find_barrier(init->values[0], true) =
        (struct mbarrier){(unsigned)init->values[0], 0, arrivals, arrivals, 0};
}

/* The end of a phase is taken to order all of the block's threads, which hides some races. */
static void end_phase_if_complete(struct mbarrier *barrier)
{
    engine.changes++;
    if (barrier->missing_arrivals != 0 || barrier->missing_bytes != 0)
        return;
    barrier->missing_arrivals = barrier->arrivals;
    barrier->parity ^= 1;
    shared_order_block();
}

/* Its operands are a state that is thrown away, the barrier, and any bytes to expect. */
void mbarrier_arrive(struct instruction *arrive)
{
    struct mbarrier *barrier = find_barrier(arrive->values[1], false);
    barrier->missing_bytes += (int64_t)arrive->values[2];
    barrier->missing_arrivals--;
    end_phase_if_complete(barrier);
}

static size_t box_bytes(const struct emulated_map *map)
{
    size_t bytes = map->element_bytes;
    for (size_t i = 0; i < map->axis_count; i++)
        bytes *= map->box[i];
    return bytes;
}

/* A swizzle exchanges pieces of 16 bytes, by the bits of their address from the eighth on. */
static void *in_shared(const struct box *box, size_t offset)
{
    unsigned at = box->shared_at + (unsigned)offset, swizzle = box->map.swizzle_bytes;
    return shared_at(swizzle ? at ^ (at >> 7 & (swizzle / 16 - 1)) << 4 : at,
                     box->map.element_bytes);
}

/* Returns NULL for an element that lies outside the tensor. */
static void *in_global(const struct box *box, size_t offset, enum emulator_access access)
{
    const struct emulated_map *map = &box->map;
    unsigned char *address = map->data;
    size_t index = offset / map->element_bytes;
    for (size_t axis = 0; axis < map->axis_count; index /= map->box[axis++]) {
        int64_t position = box->corner[axis] + (int64_t)(index % map->box[axis]);
        if (position < 0 || (uint64_t)position >= map->lengths[axis])
            return NULL;
        address += (uint64_t)position * map->strides[axis];
    }
    emulator_access(address, map->element_bytes, access);
    return address;
}

/* `operands` are the map's address, and then the corner's coordinates. */
static struct box box_of(const struct instruction *copy, const uint64_t *operands, uint64_t shared)
{
    struct box box = {.shared_at = (unsigned)shared, .thread = machine_thread()};
    const void *map = NULL;
    memcpy(&map, operands, sizeof map);
    emulator_access(map, sizeof box.map, EMULATOR_READ);
    memcpy(&box.map, map, sizeof box.map);
    unsigned axes = (unsigned)(copy->opcode[strlen("cp.async.bulk.tensor.")] - '0');
    if (box.map.magic != MAP_MAGIC || box.map.axis_count != axes)
        emulator_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "a TMA copy needs a tensor map of %u axes",
                       axes);
    if (box.map.swizzle_bytes && box.map.box[0] * box.map.element_bytes != box.map.swizzle_bytes)
        emulator_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION,
                       "no twin for a box narrower than its swizzle");
    if (shared % BOX_ALIGNMENT != 0)
        emulator_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned: a TMA box in shared memory");
    for (size_t i = 0; i < axes; i++)
        box.corner[i] = (int)operands[1 + i];
    return box;
}

void tensor_copy_load(struct instruction *load)
{
    if (engine.load_count == MAX_LOADS)
        emulator_fault(CUDA_ERROR_LAUNCH_FAILED, "too many TMA loads in flight to emulate");
    struct box box = box_of(load, load->values + 1, load->values[0]);
    box.barrier_at = find_barrier(load->values[load->count - 1], false)->at;
    for (size_t at = 0; at < box_bytes(&box.map); at += box.map.element_bytes)
        shared_reserve(in_shared(&box, at), box.map.element_bytes, box.thread);
    engine.loads[engine.load_count++] = box;
    engine.changes++;
}

static void deliver_loads(struct mbarrier *barrier)
{
    static const uint64_t zero = 0;
    for (size_t i = engine.load_count; i-- > 0;) {
        const struct box *box = &engine.loads[i];
        if (box->barrier_at != barrier->at)
            continue;
        for (size_t at = 0; at < box_bytes(&box->map); at += box->map.element_bytes) {
            const void *from = in_global(box, at, EMULATOR_READ);
            shared_deliver(in_shared(box, at), from ? from : &zero, box->map.element_bytes,
                           box->thread);
        }
        barrier->missing_bytes -= (int64_t)box_bytes(&box->map);
        engine.loads[i] = engine.loads[--engine.load_count];
        end_phase_if_complete(barrier);
    }
}

/* Its operands are a predicate, the barrier, and the parity of the phase to wait for. */
void mbarrier_wait(struct instruction *wait)
{
    struct mbarrier *barrier = find_barrier(wait->values[1], false);
    while (barrier->parity == (wait->values[2] & 1)) {
        deliver_loads(barrier);
        if (barrier->parity == (wait->values[2] & 1))
            machine_yield();
    }
}

void tensor_copy_store(struct instruction *store)
{
    struct box box = box_of(store, store->values, store->values[store->count - 1]);
    for (size_t at = 0; at < box_bytes(&box.map); at += box.map.element_bytes) {
        void *to = in_global(&box, at, EMULATOR_WRITE);
        if (!to)
            continue;
        shared_access(in_shared(&box, at), box.map.element_bytes, EMULATOR_READ, box.thread);
        memcpy(to, in_shared(&box, at), box.map.element_bytes);
    }
}
