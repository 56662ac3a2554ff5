#include "tests/cuda_emulator/driver/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/cuda_emulator/driver/stream.h"
#include "tests/cuda_emulator/settings.h"

enum {
    MAX_REGIONS = 1024,
    FENCE_BYTES = 1 << 16, /* a whole number of pages, whatever their size */
    LEFTOVER = 0xa5,       /* what new memory holds */
};

enum kind { ALLOCATION, MAPPING, VARIABLE, PINNED };

static struct {
    struct region {
        struct range range;
        enum kind kind;
        bool is_shut;
    } regions[MAX_REGIONS];
    size_t count, allocated_bytes;
    bool is_working;
} memory;

static unsigned char *pointer_of(CUdeviceptr address)
{
    unsigned char *pointer = NULL;
    memcpy(&pointer, &address, sizeof pointer);
    return pointer;
}

static struct region *region_of(const void *address, size_t bytes)
{
    for (struct region *region = memory.regions; region < memory.regions + memory.count; region++)
        if (range_holds(region->range, address, bytes))
            return region;
    return NULL;
}

static void set_shut(struct region *region, bool is_shut)
{
    if (region->is_shut != is_shut && (region->kind == ALLOCATION || region->kind == MAPPING))
        mprotect(region->range.start, region->range.bytes,
                 is_shut ? PROT_NONE : PROT_READ | PROT_WRITE);
    region->is_shut = is_shut;
}

bool memory_holds(const void *address, size_t bytes)
{
    struct region *region = region_of(address, bytes);
    if (region && region->is_shut && memory.is_working)
        set_shut(region, false);
    return region != NULL;
}

void memory_set_working(bool is_working)
{
    memory.is_working = is_working;
    for (size_t i = 0; !is_working && i < memory.count; i++)
        set_shut(&memory.regions[i], true);
}

bool memory_add_variable(struct range variable)
{
    if (!memory_holds(variable.start, variable.bytes) && memory.count < MAX_REGIONS)
        memory.regions[memory.count++] = (struct region){variable, VARIABLE, false};
    return memory_holds(variable.start, variable.bytes);
}

void memory_remove_variables(struct range image)
{
    for (size_t i = memory.count; i-- > 0;)
        if (range_holds(image, memory.regions[i].range.start, 1))
            memory.regions[i] = memory.regions[--memory.count];
}

static CUresult allocate(void **start, size_t bytes, enum kind kind)
{
    if (bytes == 0)
        return CUDA_ERROR_INVALID_VALUE;
    if (memory.count == MAX_REGIONS ||
        (kind == ALLOCATION && bytes > device_memory_bytes() - memory.allocated_bytes))
        return CUDA_ERROR_OUT_OF_MEMORY;
    void *mapping = mmap(NULL, bytes + FENCE_BYTES, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED || mprotect(mapping, bytes, PROT_READ | PROT_WRITE) != 0)
        return CUDA_ERROR_OUT_OF_MEMORY;
    madvise(mapping, bytes, MADV_HUGEPAGE); /* opening and shutting take time for each page */
    *start = memset(mapping, LEFTOVER, bytes);
    memory.regions[memory.count++] = (struct region){{mapping, bytes}, kind, false};
    memory.allocated_bytes += kind == ALLOCATION ? bytes : 0;
    memory_set_working(false);
    return CUDA_SUCCESS;
}

static CUresult release(void *start, enum kind kind)
{
    struct region *region = region_of(start, 1);
    if (!region || region->range.start != start || region->kind != kind)
        return start ? CUDA_ERROR_INVALID_VALUE : CUDA_SUCCESS;
    munmap(start, region->range.bytes + FENCE_BYTES);
    memory.allocated_bytes -= kind == ALLOCATION ? region->range.bytes : 0;
    *region = memory.regions[--memory.count];
    return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *dptr, size_t bytesize)
{
    void *start = NULL;
    REQUIRE(context_enter(__func__, bytesize));
    REQUIRE(allocate(&start, bytesize, ALLOCATION));
    *dptr = (uintptr_t)start;
    return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr dptr)
{
    REQUIRE(context_enter(__func__, 0));
    return release(pointer_of(dptr), ALLOCATION);
}

CUresult cuMemAllocHost(void **pp, size_t bytesize)
{
    REQUIRE(context_enter(__func__, bytesize));
    return allocate(pp, bytesize, PINNED);
}

CUresult cuMemFreeHost(void *p)
{
    REQUIRE(context_enter(__func__, 0));
    return release(p, PINNED);
}

/* A handle is the size of its pages, and memory is taken only when access to them is given. */
static bool is_whole_pages(size_t bytes)
{
    return bytes > 0 && bytes % FENCE_BYTES == 0;
}

CUresult cuMemGetAllocationGranularity(size_t *granularity, const CUmemAllocationProp *prop,
                                       CUmemAllocationGranularity_flags option)
{
    (void)option;
    REQUIRE(device_enter(__func__, prop->location.id));
    *granularity = FENCE_BYTES;
    return CUDA_SUCCESS;
}

CUresult cuMemAddressReserve(CUdeviceptr *ptr, size_t size, size_t alignment, CUdeviceptr addr,
                             unsigned long long flags)
{
    (void)alignment;
    REQUIRE(context_enter(__func__, size));
    if (!is_whole_pages(size) || addr || flags)
        return CUDA_ERROR_INVALID_VALUE;
    void *range = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    *ptr = (uintptr_t)range;
    return range == MAP_FAILED ? CUDA_ERROR_OUT_OF_MEMORY : CUDA_SUCCESS;
}

CUresult cuMemAddressFree(CUdeviceptr ptr, size_t size)
{
    REQUIRE(context_enter(__func__, size));
    return munmap(pointer_of(ptr), size) == 0 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                     const CUmemAllocationProp *prop, unsigned long long flags)
{
    REQUIRE(context_enter(__func__, size));
    if (setting("NO_MAPPING", 0))
        return CUDA_ERROR_NOT_SUPPORTED;
    if (!is_whole_pages(size) || flags || prop->type != CU_MEM_ALLOCATION_TYPE_PINNED ||
        prop->location.type != CU_MEM_LOCATION_TYPE_DEVICE)
        return CUDA_ERROR_INVALID_VALUE;
    *handle = size;
    return size > device_memory_bytes() - memory.allocated_bytes ? CUDA_ERROR_OUT_OF_MEMORY
                                                                 : CUDA_SUCCESS;
}

CUresult cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return context_enter(__func__, handle);
}

CUresult cuMemMap(CUdeviceptr ptr, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
                  unsigned long long flags)
{
    REQUIRE(context_enter(__func__, size));
    return ptr && size == handle && !offset && !flags ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuMemSetAccess(CUdeviceptr ptr, size_t size, const CUmemAccessDesc *desc, size_t count)
{
    REQUIRE(context_enter(__func__, size));
    if (count != 1 || desc->location.type != CU_MEM_LOCATION_TYPE_DEVICE ||
        desc->flags != CU_MEM_ACCESS_FLAGS_PROT_READWRITE || memory.count == MAX_REGIONS ||
        mprotect(pointer_of(ptr), size, PROT_READ | PROT_WRITE) != 0)
        return CUDA_ERROR_INVALID_VALUE;
    memset(pointer_of(ptr), LEFTOVER, size);
    memory.regions[memory.count++] = (struct region){{pointer_of(ptr), size}, MAPPING, false};
    memory.allocated_bytes += size;
    memory_set_working(false);
    return CUDA_SUCCESS;
}

CUresult cuMemUnmap(CUdeviceptr ptr, size_t size)
{
    REQUIRE(context_enter(__func__, size));
    struct region *region = region_of(pointer_of(ptr), size);
    if (!region || region->range.bytes != size || region->kind != MAPPING)
        return CUDA_ERROR_INVALID_VALUE;
    memory.allocated_bytes -= size;
    *region = memory.regions[--memory.count];
    return CUDA_SUCCESS;
}

struct transfer {
    void *to;
    const void *from; /* NULL to set the bytes to `value` */
    size_t bytes;
    unsigned char value;
    bool to_device, from_device;
};

static bool is_in_bounds(const struct transfer *transfer)
{
    return transfer->bytes == 0 ||
           ((!transfer->to_device || memory_holds(transfer->to, transfer->bytes)) &&
            (!transfer->from_device || memory_holds(transfer->from, transfer->bytes)));
}

static uint64_t run_transfer(void *task)
{
    const struct transfer *transfer = task;
    if (!is_in_bounds(transfer))
        context_kill(CUDA_ERROR_ILLEGAL_ADDRESS, "a graph uses memory that has been freed");
    else if (transfer->from)
        memmove(transfer->to, transfer->from, transfer->bytes);
    else
        memset(transfer->to, transfer->value, transfer->bytes);
    bool crosses_the_bus = transfer->from && transfer->to_device != transfer->from_device;
    return crosses_the_bus ? transfer->bytes : transfer->bytes / 16;
}

static CUresult start_transfer(const char *function, struct transfer transfer, CUstream stream)
{
    REQUIRE(context_enter(function, transfer.bytes));
    if (!is_in_bounds(&transfer))
        return CUDA_ERROR_INVALID_VALUE;
    if (transfer.from &&
        !(memory_holds(transfer.from, transfer.bytes) && memory_holds(transfer.to, transfer.bytes)))
        context_trace("pageable", transfer.bytes);
    return stream_enqueue(stream, run_transfer, &transfer, sizeof transfer);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dstDevice, const void *srcHost, size_t ByteCount,
                           CUstream hStream)
{
    struct transfer copy = {pointer_of(dstDevice), srcHost, ByteCount, .to_device = true};
    return start_transfer(__func__, copy, hStream);
}

CUresult cuMemcpyDtoHAsync(void *dstHost, CUdeviceptr srcDevice, size_t ByteCount, CUstream hStream)
{
    struct transfer copy = {dstHost, pointer_of(srcDevice), ByteCount, .from_device = true};
    return start_transfer(__func__, copy, hStream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr dstDevice, CUdeviceptr srcDevice, size_t ByteCount,
                           CUstream hStream)
{
    struct transfer copy = {pointer_of(dstDevice), pointer_of(srcDevice), ByteCount,
                            .to_device = true, .from_device = true};
    return start_transfer(__func__, copy, hStream);
}

CUresult cuMemsetD8Async(CUdeviceptr dstDevice, unsigned char uc, size_t N, CUstream hStream)
{
    struct transfer fill = {pointer_of(dstDevice), NULL, N, uc, .to_device = true};
    return start_transfer(__func__, fill, hStream);
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D *pCopy, CUstream hStream)
{
    REQUIRE(context_enter(__func__, pCopy->srcPitch));
    if (pCopy->srcMemoryType != CU_MEMORYTYPE_DEVICE ||
        pCopy->dstMemoryType != CU_MEMORYTYPE_DEVICE || pCopy->srcXInBytes || pCopy->srcY ||
        pCopy->dstXInBytes || pCopy->dstY)
        return CUDA_ERROR_NOT_SUPPORTED;
    if (pCopy->srcPitch < pCopy->WidthInBytes || pCopy->dstPitch < pCopy->WidthInBytes)
        return CUDA_ERROR_INVALID_VALUE;
    for (size_t row = 0; row < pCopy->Height; row++) {
        struct transfer copy = {pointer_of(pCopy->dstDevice + row * pCopy->dstPitch),
                                pointer_of(pCopy->srcDevice + row * pCopy->srcPitch),
                                pCopy->WidthInBytes, .to_device = true, .from_device = true};
        REQUIRE(is_in_bounds(&copy) ? stream_enqueue(hStream, run_transfer, &copy, sizeof copy)
                                    : CUDA_ERROR_INVALID_VALUE);
    }
    return CUDA_SUCCESS;
}
