/* Right if `fault` is 0. With 1 its last element is wrong, with 2 it writes to an illegal address,
 * and with 3 it reads one element too many and does not use it. */
extern "C" __global__ void doctor(long n, const float *x, float *y, float *work, long fault)
{
    long i = blockIdx.x * (long)blockDim.x + threadIdx.x;
    if (i >= n)
        return;
    y[i] = 2 * x[i] + 1;
    if (fault == 1 && i == n - 1)
        y[i] += 1000;
    if (fault == 2 && i == n - 1)
        y[1L << 42] = 0;
    if (fault == 3 && i == n - 1)
        *work = *(const volatile float *)(x + n);
}
