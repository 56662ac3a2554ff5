/* What linear computes, with no thought for speed. */
#include "weights.h"

#include "definition.h"

void reference(long m, long n, long k, const float *x, const weight *w, const float *scale,
               const float *bias, float *y)
{
    for (long i = 0; i < m; i++) {
        for (long j = 0; j < n; j++) {
            float sum = 0;
            for (long p = 0; p < k; p++)
                sum += x[i * k + p] * weight_value(w[j * k + p]);
            y[i * n + j] = (float)activated((HAS_SCALE ? sum * scale[j] : sum) + bias[j]);
        }
    }
}
