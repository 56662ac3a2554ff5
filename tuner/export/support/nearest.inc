
/* To within 1e-9, without libm. */
static inline double hone0_log2(long x)
{
    int whole = 63 - __builtin_clzl((unsigned long)x | 1);
    double unit = (double)(1L << whole), z = ((double)x - unit) / ((double)x + unit), sum = 0;
    for (int i = 17; i > 0; i -= 2)
        sum = sum * z * z + 1.0 / i;
    return whole + 2.8853900817779268 * z * sum;
}

/* The part of the nearest tuned shape, by the logarithms of the dims, that is legal here. */
static int hone0_nearest(const long *dim, long *bytes)
{
    double logs[HONE0_DIMS + 1], least = 1e300;
    int part = 0;
    for (int j = 0; j < HONE0_DIMS; j++)
        logs[j] = hone0_log2(dim[j]);
    for (unsigned long i = 0; i < sizeof hone0_tuned / sizeof *hone0_tuned; i++) {
        double distance = 0;
        for (int j = 0; j < HONE0_DIMS; j++)
            distance += (logs[j] - hone0_tuned[i].logs[j]) * (logs[j] - hone0_tuned[i].logs[j]);
        long need = distance < least ? hone0_tuned[i].need(dim) : -1;
        if (need >= 0) {
            least = distance;
            part = hone0_tuned[i].part;
            *bytes = need;
        }
    }
    return part;
}
