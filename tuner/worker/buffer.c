#include "tuner/worker/buffer.h"

#include <string.h>
#include <sys/mman.h>

#include "tuner/base/text.h"

enum { LARGE_BYTES = 64 << 20 };

static bool map(struct buffer *buffer, size_t bytes, struct error *error)
{
    unsigned char *mapping = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping != MAP_FAILED)
        *buffer = (struct buffer){.mapping = mapping, .mapped_bytes = bytes};
    if (mapping == MAP_FAILED ||
        mprotect(mapping + FENCE_BYTES, bytes - 2 * FENCE_BYTES, PROT_READ | PROT_WRITE) != 0) {
        error_set_errno(error, "cannot allocate %s", text_bytes((double)bytes).text);
        buffer_free(buffer);
        return false;
    }
    if (bytes >= HUGE_PAGES_FROM_BYTES)
        madvise(mapping, bytes, MADV_HUGEPAGE);
    return true;
}

bool buffer_resize(struct buffer *buffer, size_t bytes, size_t offset, struct error *error)
{
    size_t needed =
        ((offset + bytes) / FENCE_BYTES + 1) * FENCE_BYTES + 2 * (FENCE_BYTES + GUARD_BYTES);
    if (needed > buffer->mapped_bytes || buffer->mapped_bytes - needed > needed + LARGE_BYTES) {
        buffer_free(buffer);
        if (!map(buffer, needed, error))
            return false;
    }
    buffer->data = buffer->mapping + FENCE_BYTES + GUARD_BYTES + offset;
    buffer->bytes = bytes;
    return true;
}

void buffer_set_guards(struct buffer *buffer, unsigned char guard_byte)
{
    buffer->guard_byte = guard_byte;
    memset(buffer->data - GUARD_BYTES, guard_byte, GUARD_BYTES);
    memset(buffer->data + buffer->bytes, guard_byte, GUARD_BYTES);
}

static bool is_uniform(const unsigned char *guard, unsigned char byte)
{
    return guard[0] == byte && memcmp(guard, guard + 1, GUARD_BYTES - 1) == 0;
}

bool buffer_guards_hold(const struct buffer *buffer, ptrdiff_t *offset)
{
    bool before = !is_uniform(buffer->data - GUARD_BYTES, buffer->guard_byte);
    if (!before && is_uniform(buffer->data + buffer->bytes, buffer->guard_byte))
        return true;
    *offset = before ? -1 : (ptrdiff_t)buffer->bytes;
    while (buffer->data[*offset] == buffer->guard_byte)
        *offset += before ? -1 : 1;
    return false;
}

void buffer_free(struct buffer *buffer)
{
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->mapped_bytes);
    *buffer = (struct buffer){0};
}

void buffer_rest(struct buffer *buffer)
{
    if (buffer->mapped_bytes > LARGE_BYTES)
        buffer_free(buffer);
}
