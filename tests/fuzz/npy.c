/* The input is a .npy file. If its header is accepted, its values must load into a buffer of just
 * their size, and be the bytes that follow the header, in some order. */
#include "tuner/catalog/npy.h"

#include <stdlib.h>

#include "tests/fuzz/fuzz.h"

static const char path[] = "input.npy";

static void require_same_bytes(const uint8_t *a, const uint8_t *b, size_t size)
{
    int surplus[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < size; i++) {
        surplus[a[i]]++;
        surplus[b[i]]--;
    }
    for (size_t i = 0; i < LENGTH(surplus); i++)
        require(surplus[i] == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct npy npy;
    struct error error;
    fuzz_write(path, data, size);
    if (!npy_read_header(path, &npy, &error)) {
        require_refusal(&error);
        return 0;
    }
    require(data[6] >= 1 && data[6] <= 3); /* The format has these versions. */
    size_t start = (data[6] == 1 ? 10U : 12U) + data[8] + ((size_t)data[9] << 8);
    size_t bytes = npy.count * type_info(npy.type)->bytes;
    require(npy.count <= size && start + bytes <= size);
    for (size_t axis = 0; axis < npy.axis_count; axis++)
        require(npy.count == 0 || npy.shape[axis] <= npy.count);
    struct operand operand = {"x", npy.type, .count = npy.count, .axis_count = npy.axis_count};
    memcpy(operand.shape, npy.shape, sizeof operand.shape);
    uint8_t *items = malloc(bytes ? bytes : 1);
    require(items);
    require_success(npy_load(path, &operand, items, &error), &error);
    require_same_bytes(items, data + start, bytes);
    require(npy.is_swapped || npy.is_by_columns || memcmp(items, data + start, bytes) == 0);
    operand.count++;
    require(!npy_load(path, &operand, items, &error));
    require_refusal(&error);
    free(items);
    return 0;
}
