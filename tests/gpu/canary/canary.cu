/* Faults that compute-sanitizer must find. If it does not, it is not watching the worker. */
extern "C" __global__ void canary(T *c, long fault)
{
    __shared__ T contested;
    if (fault == 1)
        c[1L << 28] = 0;
    if (fault == 2) {
        *(volatile T *)&contested = threadIdx.x;
        c[threadIdx.x] = *(volatile T *)&contested;
    }
}
