#include "tuner/worker/cpu/placement.h"

#include <omp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* What is dropped at once. A huge page has to go whole, or it would come back as small ones. */
enum { PIECE_BYTES = 2 << 20 };

/* A piece belongs to the thread whose share holds its middle. `unit` divides the addresses at which
 * pieces begin, but for the first. */
static void touch_share(const struct buffer *buffer, size_t unit, unsigned char *spare)
{
    size_t page = (size_t)getpagesize(), threads = (size_t)omp_get_num_threads();
    unsigned char *first = buffer->data - (uintptr_t)buffer->data % page;
    size_t bytes = roundup((size_t)(buffer->data - first) + buffer->bytes, page);
    for (size_t at = 0, length = 0; at < bytes; at += length) {
        length = MIN(unit - (uintptr_t)(first + at) % unit, bytes - at);
        if ((at + length / 2) * threads / bytes != (size_t)omp_get_thread_num())
            continue;
        memcpy(spare, first + at, length);
        madvise(first + at, length, MADV_DONTNEED);
        memcpy(first + at, spare, length);
    }
}

static bool place(struct buffer *buffer, int threads, struct error *error)
{
    /* A new mapping is first touched by the caller alone. */
    bool in_place =
        threads == 1 ? buffer->placed_threads <= 1
                     : buffer->placed_threads == threads && buffer->placed_bytes == buffer->bytes;
    if (in_place || buffer->bytes == 0)
        return true;
    size_t unit = buffer->mapped_bytes >= HUGE_PAGES_FROM_BYTES ? PIECE_BYTES : FENCE_BYTES;
    unsigned char *spare = allocated(malloc((size_t)threads * unit), error);
    if (!spare)
        return false;
#pragma omp parallel num_threads(threads)
    touch_share(buffer, unit, spare + (size_t)omp_get_thread_num() * unit);
    free(spare);
    buffer->placed_threads = threads;
    buffer->placed_bytes = buffer->bytes;
    return true;
}

bool placement_apply(struct workspace *workspace, int threads, int local_threads,
                     struct error *error)
{
    int spread = threads > local_threads ? threads : 1;
    for (size_t i = 0; i < workspace->workload.layout.count; i++)
        if (!place(&workspace->arguments[i].buffer, spread, error))
            return false;
    return place(&workspace->work, spread, error);
}
