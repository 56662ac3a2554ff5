/* LANES threads share a row, so that they read neighbouring elements together. */
__global__ void multiply(long rows, const int *starts, const int *columns, const T *values,
                         const T *x, T *y)
{
    long row = ((long)blockIdx.x * blockDim.x + threadIdx.x) / LANES;
    int lane = threadIdx.x % LANES;
    T sum = 0;
    if (row < rows)
        for (long at = starts[row] + lane; at < starts[row + 1]; at += LANES)
            sum += values[at] * x[columns[at]];
    for (int distance = LANES / 2; distance > 0; distance /= 2)
        sum += __shfl_xor_sync(0xffffffff, sum, distance);
    if (row < rows && lane == 0)
        y[row] = sum;
}
