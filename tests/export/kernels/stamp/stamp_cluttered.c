/* It declares names in every way that C has, so that two configs of it clash if they can. */
#define _GNU_SOURCE
#include <math.h>
#include <string.h>
#include <time.h>

#include "report.h"

#define DEFINE_STEP(name, amount)                                                                  \
    T step_##name(T value)                                                                         \
    {                                                                                              \
        return value + (amount);                                                                   \
    }
#define LOCAL static __attribute__((unused))

typedef struct pair {
    struct inner {
        enum side { LEFT = (1 << 0), RIGHT } side;
    } inner;
    T (*apply)(T), values[2];
} pair, *pair_pointer;
union __attribute__((aligned(16))) either {
    T real;
    long whole;
};
typedef T (*unary)(T);

extern T offset;
T offset = 1, zeros[2] = {0, 0};
LOCAL const char braces[] = "{ ( ; \" /*", brace = '}';
LOCAL struct timespec never;
extern double cbrt(double);
T step_up(T value);

DEFINE_STEP(up, offset)

#if MARK % 2
#define twice(x) (2 * (x))
static unary choose(void)
{
#else
static T twice(T x)
{
    return 2 * x;
}
static T (*choose(void))(T)
{
#endif
    return step_up;
}

static inline int max(int a, int b)
{
    return a > b ? a : b;
}

void kernel(T *x, int n, T *y, void *work)
{
    if (reported(x, y, MARK + BONUS, work))
        return;
    pair state = {{RIGHT}, choose(), {0, 0}};
    T *staged = work;
    int last = 0;
#pragma omp parallel for reduction(max : last)
    for (int i = 0; i < n / 4 * 4; i++) {
        staged[i] = state.apply(x[i]) + twice(cbrt(zeros[1]));
        last = max(last, i);
    }
    (void)mempcpy(y, staged, (last + 1) * sizeof(T));
}
