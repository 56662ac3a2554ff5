/* Makes tensor maps, and refuses those that cuda.h says the real driver does. */
#include <stdio.h>
#include <string.h>

#include "tests/cuda_emulator/driver/context.h"
#include "tests/cuda_emulator/machine/tensor_copy.h"
#include "tests/cuda_emulator/settings.h"

_Static_assert(sizeof(struct emulated_map) <= sizeof(CUtensorMap), "a map must fit");

static bool is_legal(const struct emulated_map *map)
{
    uint32_t width_bytes = map->box[0] * map->element_bytes;
    bool ok = map->data && (uintptr_t)map->data % 16 == 0 && width_bytes % 16 == 0 &&
              (!map->swizzle_bytes || width_bytes <= map->swizzle_bytes);
    for (size_t i = 0; i < map->axis_count; i++)
        ok &= map->lengths[i] >= 1 && map->lengths[i] <= 1UL << 32 && map->box[i] >= 1 &&
              map->box[i] <= 256 &&
              (i == 0 || (map->strides[i] % 16 == 0 && map->strides[i] < 1UL << 40));
    return ok;
}

CUresult cuTensorMapEncodeTiled(CUtensorMap *tensorMap, CUtensorMapDataType tensorDataType,
                                cuuint32_t tensorRank, void *globalAddress,
                                const cuuint64_t *globalDim, const cuuint64_t *globalStrides,
                                const cuuint32_t *boxDim, const cuuint32_t *elementStrides,
                                CUtensorMapInterleave interleave, CUtensorMapSwizzle swizzle,
                                CUtensorMapL2promotion l2Promotion, CUtensorMapFloatOOBfill oobFill)
{
    static const uint32_t element_bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    (void)l2Promotion;
    REQUIRE(context_enter(__func__, 0));
    if (setting("CAPABILITY", 90) < 90 || interleave || oobFill ||
        tensorDataType > CU_TENSOR_MAP_DATA_TYPE_TFLOAT32_FTZ ||
        swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
        return CUDA_ERROR_NOT_SUPPORTED;
    if ((uintptr_t)tensorMap % 64 != 0 || tensorRank < 1 || tensorRank > MAP_AXES)
        return CUDA_ERROR_INVALID_VALUE;
    struct emulated_map map = {globalAddress, .magic = MAP_MAGIC, .axis_count = tensorRank,
                               .element_bytes = element_bytes[tensorDataType],
                               .swizzle_bytes = swizzle ? 16U << swizzle : 0};
    for (size_t i = 0; i < tensorRank; i++) {
        if (elementStrides[i] != 1)
            return CUDA_ERROR_NOT_SUPPORTED;
        map.lengths[i] = globalDim[i];
        map.strides[i] = i ? globalStrides[i - 1] : map.element_bytes;
        map.box[i] = boxDim[i];
    }
    if (!is_legal(&map))
        return CUDA_ERROR_INVALID_VALUE;
    char name[64];
    snprintf(name, sizeof name, "map:%lux%lu", map.lengths[1], map.lengths[0]);
    context_trace(name, map.strides[1]);
    memcpy(tensorMap, &map, sizeof map);
    return CUDA_SUCCESS;
}
