
/* To within 1e-9, without libm. */
static inline double hone0_log2(long x)
{
    int whole = 63 - __builtin_clzl((unsigned long)x | 1);
    double unit = (double)(1L << whole), z = ((double)x - unit) / ((double)x + unit), sum = 0;
    for (int i = 17; i > 0; i -= 2)
        sum = sum * z * z + 1.0 / i;
    return whole + 2.8853900817779268 * z * sum;
}

/* The part that the nearest tuned shape or span, by the logarithms of the dims, has for this one. */
static int hone0_nearest(const long *dim, long *bytes)
{
    double logs[HONE0_DIMS + 1], least = 1e300;
    int part = 0;
    for (int j = 0; j < HONE0_DIMS; j++)
        logs[j] = hone0_log2(dim[j]);
    for (unsigned long i = 0; i < sizeof hone0_tuned / sizeof *hone0_tuned; i++) {
        double distance = 0;
        for (int j = 0; j < HONE0_DIMS; j++) {
            double below = hone0_tuned[i].logs[j][0] - logs[j], above = logs[j] - hone0_tuned[i].logs[j][1];
            distance += below > 0 ? below * below : above > 0 ? above * above : 0;
        }
        long need = 0;
        int offered = distance < least ? hone0_tuned[i].choose(dim, &need) : 0;
        if (offered) {
            least = distance;
            part = offered;
            *bytes = need;
        }
    }
    return part;
}
