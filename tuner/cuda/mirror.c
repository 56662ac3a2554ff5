#include "tuner/cuda/mirror.h"

enum {
    ALIGNMENT_BYTES = 256, /* of every allocation, and what cuBLASLt assumes */
    LARGE_BYTES = 64 << 20,
};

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

static void block_free(struct block *block, const struct context *context)
{
    if (block->address)
        context->driver.release(block->address);
    *block = (struct block){0};
}

static void pinned_free(struct image *image, const struct context *context)
{
    if (image->pinned)
        context->driver.release_pinned(image->pinned);
    image->pinned = NULL;
    image->pinned_bytes = 0;
}

bool block_reserve(struct block *block, const struct context *context, size_t bytes,
                   struct error *error)
{
    if (bytes <= block->bytes && block->bytes - bytes <= bytes + LARGE_BYTES)
        return true;
    block_free(block, context);
    cuda_address address = 0;
    if (bytes > 0 && !driver_ok(&context->driver, context->driver.allocate(&address, bytes),
                                text_bytes((double)bytes).text, error))
        return fail_at(error, "cannot allocate on the GPU");
    *block = (struct block){address, bytes};
    return true;
}

/* As far from an aligned address as the host's buffer is. */
static bool place(struct image *image, const struct context *context, const struct buffer *buffer,
                  struct error *error)
{
    size_t offset = GUARD_BYTES + (uintptr_t)buffer->data % ALIGNMENT_BYTES;
    if (!block_reserve(&image->block, context, offset + buffer->bytes + GUARD_BYTES, error))
        return false;
    image->data = image->block.address + offset;
    return true;
}

static bool upload(const struct image *image, const struct context *context,
                   const struct buffer *buffer, struct error *error)
{
    return driver_ok(&context->driver,
                     context->driver.upload(image->data - GUARD_BYTES, buffer->data - GUARD_BYTES,
                                            buffer->bytes + 2 * GUARD_BYTES, context->stream),
                     "cannot copy to the GPU", error);
}

static bool update_image(struct image *image, const struct context *context,
                         const struct argument *argument, struct error *error)
{
    const struct buffer *start = &argument->start;
    return place(image, context, &argument->buffer, error) &&
           upload(image, context, &argument->buffer, error) &&
           block_reserve(&image->start, context, start->bytes, error) &&
           (start->bytes == 0 || driver_ok(&context->driver,
                                           context->driver.upload(image->start.address, start->data,
                                                                  start->bytes, context->stream),
                                           "cannot copy to the GPU", error));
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
        if (role_of(mirror, i) != ROLE_SCALAR &&
            !update_image(&mirror->images[i], context, &workspace->arguments[i], error))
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
    return place(&mirror->work, context, &mirror->workspace->work, error) ||
           fail_at(error, "work_bytes");
}

bool mirror_reset(const struct mirror *mirror, const struct context *context, bool again,
                  struct error *error)
{
    const struct driver *driver = &context->driver;
    const struct buffer *work = &mirror->workspace->work;
    cuda_result result = driver->fill(mirror->work.data - GUARD_BYTES, work->guard_byte,
                                      work->bytes + 2 * GUARD_BYTES, context->stream);
    if (!result && work->bytes > 0)
        result = driver->fill(mirror->work.data, POISON_BYTE, work->bytes, context->stream);
    bool ok = driver_ok(driver, result, "cannot fill the scratch memory", error);
    for (size_t i = 0; ok && again && i < operand_count(mirror); i++)
        if (is_output(role_of(mirror, i)))
            ok = upload(&mirror->images[i], context, buffer_of(mirror, i), error);
    return ok;
}

bool mirror_download(const struct mirror *mirror, const struct context *context,
                     struct error *error)
{
    const struct driver *driver = &context->driver;
    const struct buffer *work = &mirror->workspace->work;
    cuda_result result = driver->download(work->data - GUARD_BYTES, mirror->work.data - GUARD_BYTES,
                                          GUARD_BYTES, context->stream);
    if (!result)
        result = driver->download(work->data + work->bytes, mirror->work.data + work->bytes,
                                  GUARD_BYTES, context->stream);
    for (size_t i = 0; !result && i < operand_count(mirror); i++) {
        const struct buffer *buffer = buffer_of(mirror, i);
        if (role_of(mirror, i) != ROLE_SCALAR)
            result =
                driver->download(buffer->data - GUARD_BYTES, mirror->images[i].data - GUARD_BYTES,
                                 buffer->bytes + 2 * GUARD_BYTES, context->stream);
    }
    return driver_ok(driver, result ? result : driver->stream_wait(context->stream),
                     "cannot copy from the GPU", error);
}

cuda_result mirror_restore(const struct mirror *mirror, const struct context *context)
{
    cuda_result result = 0;
    for (size_t i = 0; !result && i < operand_count(mirror); i++) {
        const struct image *image = &mirror->images[i];
        size_t bytes = buffer_of(mirror, i)->bytes;
        if (role_of(mirror, i) == ROLE_INOUT && bytes > 0)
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

static void image_rest(struct image *image, const struct context *context)
{
    if (image->block.bytes > LARGE_BYTES)
        block_free(&image->block, context);
    if (image->start.bytes > LARGE_BYTES)
        block_free(&image->start, context);
    if (image->pinned_bytes > LARGE_BYTES)
        pinned_free(image, context);
}

void mirror_rest(struct mirror *mirror, const struct context *context)
{
    for (size_t i = 0; i < MAX_ARGS; i++)
        image_rest(&mirror->images[i], context);
    image_rest(&mirror->work, context);
    mirror->generation = mirror->pinned_generation = 0;
}
