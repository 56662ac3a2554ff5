/* A host source whose library is the driver. Each value of VARIANT only makes another build. */
#include "lookout.h"

enum { IDLES = -1, REFUSES = 1, WAITS = 2 };

int cuMemcpyDtoDAsync_v2(void *to, const void *from, size_t bytes, void *stream);
int cuStreamSynchronize(void *stream);

void kernel(long n, const T *x, T *y, void *work, void *stream)
{
    (void)work;
    look_out("seen_by_gpu");
    if (HABIT == IDLES)
        return;
    if (HABIT == REFUSES)
        hone_refuse("there is no algorithm %ld", HABIT);
    else if (cuMemcpyDtoDAsync_v2(y, x, (size_t)n * sizeof *x, stream) != 0 ||
             (HABIT == WAITS && cuStreamSynchronize(stream) != 0))
        hone_refuse("the driver said no");
}
