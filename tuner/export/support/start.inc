
/* Parameters are passed by address, as when the kernel was tuned: an entry may take fewer of them,
 * and narrower integers. */
template <class Entry>
static cudaError_t hone0_start(Entry *entry, const hone0_launch &launch, void **parameters,
                               cudaStream_t stream)
{
    cudaError_t status = cudaSuccess;
    if (launch.shared_bytes > 0) {
        /* Always the most that it can have, so that calling threads cannot disagree. */
        cudaFuncAttributes attributes;
        status = cudaFuncGetAttributes(&attributes, entry);
        if (status == cudaSuccess && launch.shared_bytes > attributes.maxDynamicSharedSizeBytes)
            status = cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                          (int)(HONE0_SHARED_BYTES - attributes.sharedSizeBytes));
    }
    dim3 grid((unsigned)launch.grid[0], (unsigned)launch.grid[1], (unsigned)launch.grid[2]);
    dim3 block((unsigned)launch.block[0], (unsigned)launch.block[1], (unsigned)launch.block[2]);
    if (status != cudaSuccess)
        return status;
    return cudaLaunchKernel(entry, grid, block, parameters, (size_t)launch.shared_bytes, stream);
}
