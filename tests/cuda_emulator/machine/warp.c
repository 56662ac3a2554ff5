/* The warp's intrinsics. */
#include "tests/cuda_emulator/machine/shared.h"

struct exchange {
    unsigned long given, taken;
    int source_lane;
};

static void order(void *const *lanes, unsigned first_thread)
{
    (void)lanes;
    shared_order_warp(first_thread / WARP_SIZE);
}

/* What a lane that takes no part gives is undefined. Here it is all ones, which is a NaN. */
static void shuffle(void *const *lanes, unsigned first_thread)
{
    (void)first_thread;
    for (int lane = 0; lane < WARP_SIZE; lane++) {
        struct exchange *mine = lanes[lane];
        if (mine) {
            const struct exchange *source = lanes[mine->source_lane];
            mine->taken = source ? source->given : ~0UL;
        }
    }
}

static void count_votes(void *const *lanes, unsigned first_thread)
{
    (void)first_thread;
    unsigned long votes = 0;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        votes |= lanes[lane] ? ((const struct exchange *)lanes[lane])->given << lane : 0;
    for (int lane = 0; lane < WARP_SIZE; lane++)
        if (lanes[lane])
            ((struct exchange *)lanes[lane])->taken = votes;
}

void emulator_warp_barrier(unsigned mask)
{
    machine_meet(mask, order, &mask);
}

unsigned long emulator_shuffle(unsigned mask, unsigned long bits, int source_lane)
{
    struct exchange mine = {.given = bits, .source_lane = source_lane};
    machine_meet(mask, shuffle, &mine);
    return mine.taken;
}

unsigned emulator_ballot(unsigned mask, int vote)
{
    struct exchange mine = {.given = vote != 0};
    machine_meet(mask, count_votes, &mine);
    return (unsigned)mine.taken;
}
