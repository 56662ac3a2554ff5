/* `next` has the role "inout", not "out": its border is never written, and a kernel that does write
 * there is wrong. */
void reference(long w, long h, T rate, const T *now, T *next)
{
    for (long y = 1; y < h - 1; y++) {
        for (long x = 1; x < w - 1; x++) {
            long at = y * w + x;
            T around = now[at - w] + now[at - 1] + now[at + 1] + now[at + w];
            next[at] = now[at] + rate * (around - 4 * now[at]);
        }
    }
}
