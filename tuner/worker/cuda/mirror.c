#include "tuner/worker/cuda/mirror.h"

#include <sys/param.h>

enum { ALIGNMENT_BYTES = 256 }; /* Every allocation has this alignment, and cuBLASLt assumes it. */

static size_t operand_count(const struct mirror *mirror)
{
    return mirror->workspace->workload.layout.count;
}

static enum role role_of(const struct mirror *mirror, size_t index)
{
    return mirror->workspace->workload.layout.operands[index].role;
}

static const struct buffer *buffer_of(const struct mirror *mirror, size_t index)
{
    return &mirror->workspace->arguments[index].buffer;
}

static bool is_output(enum role role)
{
    return role == ROLE_OUT || role == ROLE_INOUT;
}

static void pinned_free(struct image *image, const struct context *context)
{
    if (image->pinned)
        context->driver.release_pinned(image->pinned);
    image->pinned = NULL;
    image->pinned_bytes = 0;
}

/* Places a buffer against unmapped addresses, as its copy on the host is. */
static bool place_at_fence(struct image *image, const struct context *context,
                           const struct buffer *buffer, struct error *error)
{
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
static bool place(const struct mirror *mirror, struct image *image, const struct context *context,
                  const struct buffer *buffer, struct error *error)
{
    if (!mirror->unguarded && MIN(buffer->guard_before, buffer->guard_after) < GUARD_BYTES)
        return place_at_fence(image, context, buffer, error);
    image->guard_before = image->guard_after = mirror->unguarded ? 0 : GUARD_BYTES;
    size_t offset = image->guard_before + (uintptr_t)buffer->data % ALIGNMENT_BYTES;
    if (!block_reserve(&image->block, context, offset + buffer->bytes + image->guard_after,
                       mirror->unguarded, error))
        return false;
    image->data = image->block.address + offset;
    return true;
}

/* It starts at a whole word, which the block holds, as the block is aligned. */
static bool take_checksum(const struct mirror *mirror, size_t index, uint64_t *checksum,
                          struct error *error)
{
    cuda_address data = mirror->images[index].data;
    size_t lead = data % sizeof(uint64_t);
    return support_checksum(mirror->support, data - lead, lead + buffer_of(mirror, index)->bytes,
                            checksum, error);
}

static bool update_image(struct mirror *mirror, const struct context *context, size_t index,
                         struct error *error)
{
    struct image *image = &mirror->images[index];
    const struct argument *argument = &mirror->workspace->arguments[index];
    const struct buffer *buffer = &argument->buffer;
    enum role role = role_of(mirror, index);
    if (!place(mirror, image, context, buffer, error) ||
        !memory_upload(context, image->data - image->guard_before,
                       buffer->data - image->guard_before,
                       image->guard_before + buffer->bytes + image->guard_after, error) ||
        !block_reserve(&image->start, context, is_output(role) ? buffer->bytes : 0, false, error))
        return false;
    if (role == ROLE_IN)
        return take_checksum(mirror, index, &image->checksum, error);
    if (role == ROLE_INOUT)
        return memory_upload(context, image->start.address, argument->start.data, buffer->bytes,
                             error);
    return buffer->bytes == 0 || driver_ok(&context->driver,
                                           context->driver.copy(image->start.address, image->data,
                                                                buffer->bytes, context->stream),
                                           "cannot copy on the GPU", error);
}

/* An inout buffer comes back to a place of its own, so that every call is sent the same values. */
static size_t fetch_offset(const struct mirror *mirror, size_t index)
{
    return role_of(mirror, index) == ROLE_INOUT ? buffer_of(mirror, index)->bytes : 0;
}

static bool pin(struct mirror *mirror, const struct context *context, size_t index,
                struct error *error)
{
    struct image *image = &mirror->images[index];
    const struct argument *argument = &mirror->workspace->arguments[index];
    const struct buffer *sent =
        role_of(mirror, index) == ROLE_IN ? &argument->buffer : &argument->start;
    size_t bytes = fetch_offset(mirror, index) + argument->buffer.bytes;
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

bool mirror_update(struct mirror *mirror, const struct context *context, bool transfers,
                   struct error *error)
{
    const struct workspace *workspace = mirror->workspace;
    for (size_t i = 0; mirror->generation != workspace->generation && i < operand_count(mirror);
         i++)
        if (role_of(mirror, i) != ROLE_SCALAR && !update_image(mirror, context, i, error))
            return false;
    mirror->generation = workspace->generation;
    if (!transfers || mirror->pinned_generation == workspace->generation)
        return true;
    for (size_t i = 0; i < operand_count(mirror); i++)
        if (role_of(mirror, i) != ROLE_SCALAR && !pin(mirror, context, i, error))
            return false;
    mirror->pinned_generation = workspace->generation;
    return true;
}

bool mirror_reserve_work(struct mirror *mirror, const struct context *context, struct error *error)
{
    return place(mirror, &mirror->work, context, &mirror->workspace->work, error) ||
           fail_at(error, "work_bytes");
}

bool mirror_reset_work(const struct mirror *mirror, const struct context *context,
                       struct error *error)
{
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

static bool download(const struct image *image, const struct context *context,
                     const struct buffer *buffer, bool with_data, struct error *error)
{
    size_t before = image->guard_before, after = image->guard_after;
    if (with_data)
        return memory_download(context, buffer->data - before, image->data - before,
                               before + buffer->bytes + after, error);
    return memory_download(context, buffer->data - before, image->data - before, before, error) &&
           memory_download(context, buffer->data + buffer->bytes, image->data + buffer->bytes,
                           after, error);
}

bool mirror_download(const struct mirror *mirror, const struct context *context,
                     struct error *error)
{
    for (size_t i = 0; i < operand_count(mirror); i++) {
        const struct image *image = &mirror->images[i];
        enum role role = role_of(mirror, i);
        uint64_t checksum = 0;
        if (role == ROLE_SCALAR)
            continue;
        if (role == ROLE_IN && !take_checksum(mirror, i, &checksum, error))
            return false;
        bool with_data = is_output(role) || checksum != image->checksum;
        if (!download(image, context, buffer_of(mirror, i), with_data, error))
            return false;
    }
    return download(&mirror->work, context, &mirror->workspace->work, false, error);
}

cuda_result mirror_restore(const struct mirror *mirror, const struct context *context,
                           bool all_outputs)
{
    cuda_result result = 0;
    for (size_t i = 0; !result && i < operand_count(mirror); i++) {
        const struct image *image = &mirror->images[i];
        enum role role = role_of(mirror, i);
        size_t bytes = buffer_of(mirror, i)->bytes;
        if ((role == ROLE_INOUT || (role == ROLE_OUT && all_outputs)) && bytes > 0)
            result =
                context->driver.copy(image->data, image->start.address, bytes, context->stream);
    }
    return result;
}

cuda_result mirror_send_inputs(const struct mirror *mirror, const struct context *context)
{
    cuda_result result = 0;
    for (size_t i = 0; !result && i < operand_count(mirror); i++) {
        const struct image *image = &mirror->images[i];
        size_t bytes = buffer_of(mirror, i)->bytes;
        if ((role_of(mirror, i) == ROLE_IN || role_of(mirror, i) == ROLE_INOUT) && bytes > 0)
            result = context->driver.upload(image->data, image->pinned, bytes, context->stream);
    }
    return result;
}

cuda_result mirror_fetch_outputs(const struct mirror *mirror, const struct context *context)
{
    cuda_result result = 0;
    for (size_t i = 0; !result && i < operand_count(mirror); i++) {
        const struct image *image = &mirror->images[i];
        size_t bytes = buffer_of(mirror, i)->bytes;
        if (is_output(role_of(mirror, i)) && bytes > 0)
            result = context->driver.download((char *)image->pinned + fetch_offset(mirror, i),
                                              image->data, bytes, context->stream);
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

void mirror_trim(struct mirror *mirror, const struct context *context)
{
    for (size_t i = 0; i < MAX_ARGS; i++)
        image_trim(&mirror->images[i], context);
    image_trim(&mirror->work, context);
    mirror->generation = mirror->pinned_generation = 0;
}
