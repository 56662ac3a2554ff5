/* Each element goes through v = alpha v + 1, `steps` times. */
#include "../common/numbers.h"

void reference(long n, long steps, T alpha, const T *x, T *y)
{
    for (long i = 0; i < n; i++) {
        number value = number_of(x[i]);
        for (long step = 0; step < steps; step++)
            value = number_of(alpha) * value + 1;
        y[i] = TO_T(value);
    }
}
