#include "tests/cuda_emulator/machine/async_copy.h"

#include <cuda.h>
#include <stdlib.h>
#include <string.h>

#include "tests/cuda_emulator/driver/memory.h"
#include "tests/cuda_emulator/machine/shared.h"

struct copy {
    void *target;
    size_t bytes, group;
    unsigned char data[16];
};

static struct queue {
    struct copy *copies;
    size_t count, capacity, committed_groups;
} queues[MAX_BLOCK_THREADS];

void async_copy_begin_block(unsigned thread_count)
{
    for (unsigned thread = 0; thread < thread_count; thread++)
        queues[thread].count = 0;
}

static struct copy *append(struct queue *queue)
{
    if (queue->count == queue->capacity) {
        queue->capacity = 2 * queue->capacity + 16;
        struct copy *copies = realloc(queue->copies, queue->capacity * sizeof *copies);
        if (!copies)
            abort();
        queue->copies = copies;
    }
    return &queue->copies[queue->count++];
}

void async_copy_start(unsigned shared_offset, const void *source, size_t bytes, size_t source_bytes)
{
    if ((bytes != 4 && bytes != 8 && bytes != 16) || source_bytes > bytes)
        emulator_fault(CUDA_ERROR_ILLEGAL_INSTRUCTION, "cp.async cannot copy %zu bytes of %zu",
                       source_bytes, bytes);
    if ((uintptr_t)source % bytes != 0)
        emulator_fault(CUDA_ERROR_MISALIGNED_ADDRESS, "misaligned: a cp.async of %zu bytes from %p",
                       bytes, source);
    if (source_bytes > 0 && !memory_holds(source, source_bytes))
        emulator_fault(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: a cp.async of %zu bytes from %p",
                       source_bytes, source);
    struct queue *queue = &queues[machine_thread()];
    struct copy *copy = append(queue);
    *copy = (struct copy){shared_at(shared_offset, bytes), bytes, queue->committed_groups, {0}};
    memcpy(copy->data, source, source_bytes);
    shared_reserve(copy->target, bytes, machine_thread());
}

void async_copy_commit(void)
{
    queues[machine_thread()].committed_groups++;
}

void async_copy_wait(size_t groups_left)
{
    struct queue *queue = &queues[machine_thread()];
    size_t kept = 0;
    for (const struct copy *copy = queue->copies; copy < queue->copies + queue->count; copy++) {
        if (copy->group + groups_left < queue->committed_groups)
            shared_deliver(copy->target, copy->data, copy->bytes, machine_thread());
        else
            queue->copies[kept++] = *copy;
    }
    queue->count = kept;
}
