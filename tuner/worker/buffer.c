#include "tuner/worker/buffer.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "tuner/base/text.h"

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

bool buffer_resize(struct buffer *buffer, size_t bytes, struct error *error)
{
    size_t needed =
        ((MAX_ALIGN + bytes) / FENCE_BYTES + 1) * FENCE_BYTES + 2 * (FENCE_BYTES + GUARD_BYTES);
    if (needed > buffer->mapped_bytes || buffer->mapped_bytes - needed > needed + LARGE_BYTES) {
        buffer_free(buffer);
        if (!map(buffer, needed, error))
            return false;
    }
    buffer->bytes = bytes;
    buffer_move(buffer, POSITION_ALIGNED, 1);
    return true;
}

void buffer_move(struct buffer *buffer, enum position position, size_t align)
{
    size_t spare_bytes = buffer->mapped_bytes - 2 * FENCE_BYTES - buffer->bytes;
    size_t offsets[] = {[POSITION_ALIGNED] = GUARD_BYTES,
                        [POSITION_MISALIGNED] = GUARD_BYTES + align,
                        [POSITION_PAGE_END] = spare_bytes / align * align,
                        [POSITION_PAGE_START] = 0};
    buffer->data = buffer->mapping + FENCE_BYTES + offsets[position];
    buffer->guard_before = MIN(GUARD_BYTES, offsets[position]);
    buffer->guard_after = MIN(GUARD_BYTES, spare_bytes - offsets[position]);
}

void buffer_set_guards(struct buffer *buffer, unsigned char guard_byte)
{
    buffer->guard_byte = guard_byte;
    memset(buffer->data - buffer->guard_before, guard_byte, buffer->guard_before);
    memset(buffer->data + buffer->bytes, guard_byte, buffer->guard_after);
}

bool bytes_are_all(const void *bytes, size_t count, unsigned char byte)
{
    const unsigned char *first = bytes;
    return count == 0 || (*first == byte && memcmp(first, first + 1, count - 1) == 0);
}

bool buffer_guards_hold(const struct buffer *buffer, ptrdiff_t *offset)
{
    bool before = !bytes_are_all(buffer->data - buffer->guard_before, buffer->guard_before,
                                 buffer->guard_byte);
    if (!before &&
        bytes_are_all(buffer->data + buffer->bytes, buffer->guard_after, buffer->guard_byte))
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

void buffer_trim(struct buffer *buffer)
{
    if (buffer->mapped_bytes > LARGE_BYTES)
        buffer_free(buffer);
}
