/* A batch of products, shared out among threads.
 *
 * Needs the macros of gemm/operands.h, and THREADS, which may be a run-time value. The including
 * file must define multiply_share, as declared below. Provides struct batch, batch_from,
 * next_product and multiply_batch. */
#pragma once

#include "../gemm/product.h"

struct batch {
    struct product first;
    long count, stride_a, stride_b, stride_c;
};

/* Computes some products, whose alpha is not 0. */
static void multiply_share(struct batch share);

static inline struct batch batch_from(struct batch all, long index, long count)
{
    all.first.a += index * all.stride_a;
    all.first.b += index * all.stride_b;
    all.first.c += index * all.stride_c;
    all.count = count;
    return all;
}

static inline void next_product(struct batch *batch)
{
    *batch = batch_from(*batch, 1, batch->count - 1);
}

/* A share is a multiple of 16 matrices, so that it starts on a cache line if the batch does. */
static inline void multiply_batch(struct batch all)
{
    const struct product *x = &all.first;
    if (alpha_is_zero(x->alpha)) {
        for (; all.count > 0; next_product(&all))
            scale_output(x->m, x->n, x->beta, x->c, x->ldc);
        return;
    }
    if (THREADS == 1) {
        multiply_share(all);
        return;
    }
    long size = round_up(ceil_div(all.count, THREADS), all.count >= 256 * THREADS ? 16 : 1);
#pragma omp parallel for schedule(static) num_threads(THREADS) firstprivate(all, size)
    for (long index = 0; index < THREADS; index++)
        if (index * size < all.count)
            multiply_share(batch_from(all, index * size, min_long(size, all.count - index * size)));
}
