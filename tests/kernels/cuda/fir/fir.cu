/* The entries of all the test kernels of fir, so that one compile serves them. */
__constant__ T constant_taps[4];
__constant__ T constant_gain;

__device__ inline long position()
{
    return (long)blockIdx.x * blockDim.x + threadIdx.x;
}

__device__ inline float filtered(const T *taps, const T *x)
{
    float sum = 0;
    for (int j = 0; j < 4; j++)
        sum += (float)taps[j] * (float)x[j];
    return sum;
}

/* Its name is mangled, and it leaves out the last argument, work. */
__global__ void plain(long n, T gain, const T *taps, const T *x, T *y)
{
    long i = position();
    if (i < n)
        y[i] = (T)((float)y[i] + (float)gain * filtered(taps, x + i));
}

extern "C" __global__ void from_constants(int n, const T *x, T *y)
{
    long i = position();
    if (i < n)
        y[i] = (T)((float)y[i] + (float)constant_gain * filtered(constant_taps, x + i));
}

extern "C" __global__ void to_work(long n, const T *taps, const T *x, float *work, long last)
{
    extern __shared__ float staged[];
    long i = position();
    if (i < n) {
        staged[last - threadIdx.x] = filtered(taps, x + i);
        work[i] = staged[last - threadIdx.x];
    }
}

extern "C" __global__ void from_work(long n, T gain, const float *work, T *y)
{
    long i = position();
    if (i < n)
        y[i] = (T)((float)y[i] + (float)gain * work[i]);
}

/* y starts within +-1, and a call takes some of it out of that range. */
extern "C" __global__ void expect_fresh(long n, const T *y)
{
    for (long i = 0; i < n; i++)
        if ((float)y[i] < -1 || (float)y[i] > 1)
            __trap();
}

extern "C" __global__ void misbehave(long n, T *x, T *y, char *work, long fault)
{
    if (fault == 1)
        __trap();
    if (fault == 2)
        y[1L << 32] = x[0];
    if (fault == 3)
        y[n] = x[0];
    if (fault == 4)
        x[0] = x[1];
    if (fault == 5)
        work[16] = 0;
    if (fault == 6)
        y[n - 1] = (T)100.0f;
    if (fault == 8)
        x[n + 2] = x[0];
    if (fault == 9)
        x[n + 3] = x[0];
    if (fault == 10)
        x[-1] = x[0];
    if (fault == 11)
        *work = *(volatile char *)(x + n + 3);
    if (fault == 13)
        *work = *(volatile char *)(x - 1);
    while (fault == 7 && *(volatile char *)work == *(volatile char *)work)
        continue;
}
