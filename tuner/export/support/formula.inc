
/* Python's arithmetic on 64 bits. What has no result sets *fault. */
#define HONE0_INLINE __attribute__((unused)) static inline
HONE0_INLINE long hone0_fail(int *fault) { *fault = 1; return 0; }
HONE0_INLINE long hone0_fit(int *fault, __int128 x)
{ return x == (long)x ? (long)x : hone0_fail(fault); }
HONE0_INLINE long hone0_add(int *fault, long a, long b)
{ return hone0_fit(fault, (__int128)a + b); }
HONE0_INLINE long hone0_sub(int *fault, long a, long b)
{ return hone0_fit(fault, (__int128)a - b); }
HONE0_INLINE long hone0_mul(int *fault, long a, long b)
{ return hone0_fit(fault, (__int128)a * b); }
HONE0_INLINE int hone0_divides(long a, long b)
{ return b != 0 && (b != -1 || a >= -__LONG_MAX__); }
HONE0_INLINE long hone0_div(int *fault, long a, long b)
{ return hone0_divides(a, b) ? a / b - (a % b && (a < 0) != (b < 0)) : hone0_fail(fault); }
HONE0_INLINE long hone0_ceil_div(int *fault, long a, long b)
{ return hone0_divides(a, b) ? a / b + (a % b && (a < 0) == (b < 0)) : hone0_fail(fault); }
HONE0_INLINE long hone0_mod(int *fault, long a, long b)
{ return hone0_divides(a, b) ? a % b + (a % b && (a < 0) != (b < 0) ? b : 0)
                             : hone0_fail(fault); }
HONE0_INLINE long hone0_pow(int *fault, long base, long exponent)
{
    long result = exponent < 0 ? hone0_fail(fault) : 1;
    for (; exponent > 0; exponent /= 2) {
        result = exponent % 2 ? hone0_mul(fault, result, base) : result;
        base = exponent > 1 ? hone0_mul(fault, base, base) : base;
    }
    return result;
}
HONE0_INLINE long hone0_and(int *fault, long a, long b) { return (void)fault, a & b; }
HONE0_INLINE long hone0_or(int *fault, long a, long b) { return (void)fault, a | b; }
HONE0_INLINE long hone0_xor(int *fault, long a, long b) { return (void)fault, a ^ b; }
HONE0_INLINE double hone0_real(int *fault, char how, double a, double b)
{
    double x = how == '+' ? a + b : how == '-' ? a - b : how == '*' ? a * b
             : b == 0 ? (double)hone0_fail(fault) : how == '/' ? a / b
             : how == 'f' ? __builtin_floor(a / b) : a - b * __builtin_floor(a / b);
    return __builtin_fabs(x) < 9223372036854775808.0 ? x : (double)hone0_fail(fault);
}
HONE0_INLINE long hone0_whole(int *fault, double x)
{ return x == (double)(long)x ? (long)x : hone0_fail(fault); }
/* A name stands as its hash, at the bottom of the range. */
HONE0_INLINE long hone0_number(int *fault, long x)
{ return x >> 56 == -128 ? hone0_fail(fault) : x; }
HONE0_INLINE long hone0_in_range(int *fault, long x, long start, long stop, long step)
{
    return step == 0 ? hone0_fail(fault)
                     : (step > 0 ? start <= x && x < stop : start >= x && x > stop) &&
                           ((__int128)x - start) % step == 0;
}
/* A range that is part of a longer list is gone through, for 65536 items at the most. */
HONE0_INLINE long hone0_in_listed(int *fault, long x, long start, long stop, long step)
{
    __int128 end = start + (__int128)step * 65536;
    int is_cut = step > 0 ? end < stop : end > stop;
    long found = hone0_in_range(fault, x, start, is_cut ? (long)end : stop, step);
    return is_cut && !found ? hone0_fail(fault) : found;
}
struct hone0_extreme { int is_max, is_set; long value; };
HONE0_INLINE void hone0_keep(struct hone0_extreme *kept, long x)
{
    if (!kept->is_set || (x > kept->value) == kept->is_max)
        kept->value = x;
    kept->is_set = 1;
}
HONE0_INLINE void hone0_keep_range(int *fault, struct hone0_extreme *kept, long start,
                                   long stop, long step)
{
    if (!hone0_in_range(fault, start, start, stop, step))
        return;
    __int128 steps = ((__int128)stop - start - (step > 0 ? 1 : -1)) / step;
    hone0_keep(kept, steps < 65536 ? start : hone0_fail(fault));
    hone0_keep(kept, (long)(start + steps * step));
}
