/* Faults that compute-sanitizer must find. If it does not, it is not watching the worker, or the
 * buffers still have their guard zones. */
extern "C" __global__ void canary(const T *a, long count, T *c, long fault)
{
    __shared__ T contested;
    if (fault == 1)
        c[threadIdx.x] = a[count];
    if (fault == 2) {
        *(volatile T *)&contested = threadIdx.x;
        c[threadIdx.x] = *(volatile T *)&contested;
    }
}
