#include "tuner/worker/cuda/mirror.h"

#include <sys/param.h>

enum { ALIGNMENT_BYTES = 256 }; /* Every allocation has this alignment, and cuBLASLt assumes it. */

static void pinned_free(struct image *image, const struct context *context)
{
    if (image->pinned)
        context->driver.release_pinned(image->pinned);
    image->pinned = NULL;
    image->pinned_bytes = 0;
}

/* Places a buffer against unmapped addresses, as its copy on the host is. */
static bool place_at_fence(struct image *image, const struct context *context, struct error *error)
{
    const struct buffer *buffer = image->host;
    size_t bytes = buffer->guard_before + buffer->bytes + buffer->guard_after;
    /* The block also has room for the other positions, so that it is kept for them. */
    size_t room_bytes =
        (buffer->bytes / ALIGNMENT_BYTES + 2) * ALIGNMENT_BYTES + 2 * (size_t)GUARD_BYTES;
    if (!block_reserve_fenced(&image->block, context, room_bytes, error))
        return false;
    image->guard_before = buffer->guard_before;
    image->guard_after = buffer->guard_after;
    image->data = image->block.address + image->guard_before;
    if (image->guard_after < GUARD_BYTES)
        image->data += image->block.bytes - bytes;
    return true;
}

/* The data is as far from an aligned address as the host's is. */
static bool place(const struct mirror *mirror, struct image *image, struct error *error)
{
    const struct buffer *buffer = image->host;
    if (!mirror->unguarded && MIN(buffer->guard_before, buffer->guard_after) < GUARD_BYTES)
        return place_at_fence(image, mirror->context, error);
    image->guard_before = image->guard_after = mirror->unguarded ? 0 : GUARD_BYTES;
    size_t offset = image->guard_before + (uintptr_t)buffer->data % ALIGNMENT_BYTES;
    if (!block_reserve(&image->block, mirror->context, offset + buffer->bytes + image->guard_after,
                       mirror->unguarded, error))
        return false;
    image->data = image->block.address + offset;
    return true;
}

/* It starts at a whole word, which the block holds, as the block is aligned. */
static bool take_checksum(const struct context *context, const struct image *image,
                          uint64_t *checksum, struct error *error)
{
    size_t lead = image->data % sizeof(uint64_t);
    return support_checksum(context, image->data - lead, lead + image->host->bytes, checksum,
                            error);
}

static bool update_image(const struct mirror *mirror, struct image *image,
                         const struct argument *argument, struct error *error)
{
    const struct context *context = mirror->context;
    const struct driver *driver = &context->driver;
    size_t bytes = argument->buffer.bytes;
    image->host = &argument->buffer;
    image->role = argument->operand->role;
    if (image->role == ROLE_SCALAR)
        return true;
    if (!place(mirror, image, error) ||
        !memory_upload(context, image->data - image->guard_before,
                       image->host->data - image->guard_before,
                       image->guard_before + bytes + image->guard_after, error) ||
        !block_reserve(&image->start, context, image->role == ROLE_IN ? 0 : bytes, false, error))
        return false;
    if (image->role == ROLE_IN)
        return take_checksum(context, image, &image->checksum, error);
    if (image->role == ROLE_INOUT)
        return memory_upload(context, image->start.address, argument->start.data, bytes, error);
    return bytes == 0 ||
           driver_ok(driver,
                     driver->copy(image->start.address, image->data, bytes, context->stream),
                     "cannot copy on the GPU", error);
}

/* An inout buffer comes back to a place of its own, so that every call is sent the same values. */
static size_t fetch_offset(const struct image *image)
{
    return image->role == ROLE_INOUT ? image->host->bytes : 0;
}

static bool pin(const struct context *context, struct image *image, const struct argument *argument,
                struct error *error)
{
    const struct buffer *sent = image->role == ROLE_IN ? &argument->buffer : &argument->start;
    size_t bytes = fetch_offset(image) + argument->buffer.bytes;
    if (bytes > image->pinned_bytes) {
        void *pinned = NULL;
        pinned_free(image, context);
        if (!driver_ok(&context->driver, context->driver.allocate_pinned(&pinned, bytes),
                       "cannot pin host memory for the transfers", error))
            return false;
        image->pinned = pinned;
        image->pinned_bytes = bytes;
    }
    if (sent->bytes > 0)
        memcpy(image->pinned, sent->data, sent->bytes);
    return true;
}

bool mirror_update(struct mirror *mirror, bool transfers, struct error *error)
{
    const struct workspace *workspace = mirror->workspace;
    mirror->count = workspace->workload.layout.count;
    for (size_t i = 0; mirror->generation != workspace->generation && i < mirror->count; i++)
        if (!update_image(mirror, &mirror->images[i], &workspace->arguments[i], error))
            return false;
    mirror->generation = workspace->generation;
    if (!transfers || mirror->pinned_generation == workspace->generation)
        return true;
    for (size_t i = 0; i < mirror->count; i++)
        if (!pin(mirror->context, &mirror->images[i], &workspace->arguments[i], error))
            return false;
    mirror->pinned_generation = workspace->generation;
    return true;
}

bool mirror_reserve_work(struct mirror *mirror, struct error *error)
{
    mirror->work.host = &mirror->workspace->work;
    return place(mirror, &mirror->work, error) || fail_at(error, "work_bytes");
}

bool mirror_reset_work(const struct mirror *mirror, struct error *error)
{
    const struct context *context = mirror->context;
    const struct driver *driver = &context->driver;
    const struct buffer *work = &mirror->workspace->work;
    const struct image *image = &mirror->work;
    size_t guarded_bytes = image->guard_before + work->bytes + image->guard_after;
    cuda_result result = 0;
    if (guarded_bytes > 0)
        result = driver->fill(image->data - image->guard_before, work->guard_byte, guarded_bytes,
                              context->stream);
    if (!result && work->bytes > 0)
        result = driver->fill(image->data, POISON_BYTE, work->bytes, context->stream);
    return driver_ok(driver, result, "cannot fill the scratch memory", error);
}

static bool download(const struct image *image, const struct context *context, bool with_data,
                     struct error *error)
{
    const struct buffer *buffer = image->host;
    size_t before = image->guard_before, after = image->guard_after;
    if (with_data)
        return memory_download(context, buffer->data - before, image->data - before,
                               before + buffer->bytes + after, error);
    return memory_download(context, buffer->data - before, image->data - before, before, error) &&
           memory_download(context, buffer->data + buffer->bytes, image->data + buffer->bytes,
                           after, error);
}

bool mirror_download(const struct mirror *mirror, struct error *error)
{
    for (const struct image *each = mirror->images; each < mirror->images + mirror->count; each++) {
        uint64_t checksum = 0;
        if (each->role == ROLE_IN && !take_checksum(mirror->context, each, &checksum, error))
            return false;
        bool with_data = each->role != ROLE_IN || checksum != each->checksum;
        if (each->role != ROLE_SCALAR && !download(each, mirror->context, with_data, error))
            return false;
    }
    return download(&mirror->work, mirror->context, false, error);
}

bool mirror_checksum_written(const struct mirror *mirror, uint64_t *checksum, struct error *error)
{
    *checksum = 0;
    for (size_t i = 0; i <= mirror->count; i++) {
        const struct image *image = i < mirror->count ? &mirror->images[i] : &mirror->work;
        bool is_written =
            i == mirror->count || image->role == ROLE_OUT || image->role == ROLE_INOUT;
        uint64_t own = 0;
        if (is_written && !take_checksum(mirror->context, image, &own, error))
            return false;
        *checksum += own;
    }
    return true;
}

cuda_result mirror_copy(const struct mirror *mirror, enum mirror_copy copy)
{
    const struct driver *driver = &mirror->context->driver;
    cuda_stream stream = mirror->context->stream;
    cuda_result result = 0;
    for (size_t i = 0; !result && i < mirror->count; i++) {
        const struct image *image = &mirror->images[i];
        size_t bytes = image->host->bytes;
        if (bytes == 0)
            continue;
        if (copy == SEND_INPUTS && image->role != ROLE_OUT)
            result = driver->upload(image->data, image->pinned, bytes, stream);
        else if (copy == FETCH_OUTPUTS && image->role != ROLE_IN)
            result = driver->download((char *)image->pinned + fetch_offset(image), image->data,
                                      bytes, stream);
        else if (image->role == ROLE_INOUT || (copy == RESTORE_OUTPUTS && image->role == ROLE_OUT))
            result = driver->copy(image->data, image->start.address, bytes, stream);
    }
    return result;
}

static void image_trim(struct image *image, const struct context *context)
{
    if (image->block.bytes > LARGE_BYTES)
        block_free(&image->block, context);
    if (image->start.bytes > LARGE_BYTES)
        block_free(&image->start, context);
    if (image->pinned_bytes > LARGE_BYTES)
        pinned_free(image, context);
}

void mirror_trim(struct mirror *mirror)
{
    for (size_t i = 0; i < MAX_ARGS; i++)
        image_trim(&mirror->images[i], mirror->context);
    image_trim(&mirror->work, mirror->context);
    mirror->generation = mirror->pinned_generation = 0;
}
