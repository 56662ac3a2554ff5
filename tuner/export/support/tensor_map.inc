
/* `lengths` and `box` are in C's order, and `row` is the distance between rows, in elements. The
 * driver lists the axes from the innermost. It refuses what TMA cannot take. */
static cudaError_t hone0_map(CUtensorMap *map, const void *data, int type, int element_bytes,
                             int axes, const long *lengths, long row, const long *box, long swizzle)
{
    cuuint64_t inner_lengths[5], strides[5], bytes = (cuuint64_t)element_bytes;
    cuuint32_t inner_box[5], steps[5];
    for (int i = 0; i < axes; i++) {
        inner_lengths[i] = (cuuint64_t)lengths[axes - 1 - i];
        strides[i] = bytes *= i == 0 ? (cuuint64_t)row : inner_lengths[i];
        inner_box[i] = (cuuint32_t)box[axes - 1 - i];
        steps[i] = 1;
    }
    if (swizzle != 0 && swizzle != 32 && swizzle != 64 && swizzle != 128)
        return cudaErrorInvalidValue;
    CUresult result = cuTensorMapEncodeTiled(
        map, (CUtensorMapDataType)type, (cuuint32_t)axes, (void *)data, inner_lengths, strides,
        inner_box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
        (CUtensorMapSwizzle)(swizzle == 128 ? 3 : swizzle / 32), CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
    return result == CUDA_SUCCESS ? cudaSuccess : cudaErrorInvalidValue;
}
