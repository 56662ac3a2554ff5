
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
    if (status != cudaSuccess)
        return status;
    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim.x = (unsigned)launch.cluster[0];
    cluster.val.clusterDim.y = (unsigned)launch.cluster[1];
    cluster.val.clusterDim.z = (unsigned)launch.cluster[2];
    cudaLaunchConfig_t config = {
        dim3((unsigned)launch.grid[0], (unsigned)launch.grid[1], (unsigned)launch.grid[2]),
        dim3((unsigned)launch.block[0], (unsigned)launch.block[1], (unsigned)launch.block[2]),
        (size_t)launch.shared_bytes, stream, &cluster,
        launch.cluster[0] * launch.cluster[1] * launch.cluster[2] > 1};
    return cudaLaunchKernelExC(&config, (const void *)entry, parameters);
}
