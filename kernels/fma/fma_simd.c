/* As fast as the core can multiply and add: CHAINS vectors stay in registers, and do not depend on
 * each other, so no unit ever waits for a result. */
#include "../common/shares.h"
#include "../common/vectors.h"

enum { BLOCK = CHAINS * WIDTH };

SEPARATE static void run_block(long steps, number alpha, const T *x, T *y)
{
    vector chains[CHAINS];
    UNROLLED
    for (long chain = 0; chain < CHAINS; chain++)
        chains[chain] = load(x + chain * WIDTH);
    for (long step = 0; step < steps; step++) {
        UNROLLED
        for (long chain = 0; chain < CHAINS; chain++)
            chains[chain] = alpha * chains[chain] + 1;
    }
    UNROLLED
    for (long chain = 0; chain < CHAINS; chain++)
        store(y + chain * WIDTH, chains[chain]);
}

static void run_share(struct span share, long steps, number alpha, const T *x, T *y)
{
    long i = share.first, end = share.first + share.length;
    for (; i + BLOCK <= end; i += BLOCK)
        run_block(steps, alpha, x + i, y + i);
    if (i == end)
        return;
    T rest[BLOCK] = {0};
    __builtin_memcpy(rest, x + i, (unsigned long)(end - i) * sizeof(T));
    run_block(steps, alpha, rest, rest);
    __builtin_memcpy(y + i, rest, (unsigned long)(end - i) * sizeof(T));
}

void kernel(long n, long steps, T alpha, const T *x, T *y, void *work)
{
    (void)work;
#pragma omp parallel for schedule(static)
    for (long index = 0; index < THREADS; index++)
        run_share(share_of(n, BLOCK, index, THREADS), steps, number_of(alpha), x, y);
}
