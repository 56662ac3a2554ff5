/* Right if `fault` is 0. With 1 its last element is wrong, and with 2 it writes to an illegal
 * address. */
extern "C" __global__ void doctor(long n, const float *x, float *y, long fault)
{
    long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    y[i] = 2 * x[i] + 1;
    if (fault == 1 && i == n - 1)
        y[i] += 1000;
    if (fault == 2 && i == n - 1)
        y[1L << 42] = 0;
}
