#include "tuner/worker/workspace.h"

#include <dlfcn.h>
#include <math.h>
#include <sys/param.h>
#include <xxhash.h>

#include "tuner/worker/elements.h"

enum { COPY_BYTES = 8192, VALUES_FOR_A_SCALE = 6 };

static bool load_op(struct workspace *workspace, const char *path, struct error *error)
{
    if (workspace->op && strcmp(workspace->workload.op_module, path) == 0)
        return true;
    if (workspace->op_handle)
        dlclose(workspace->op_handle);
    workspace->op_handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    workspace->op = workspace->op_handle ? dlsym(workspace->op_handle, OP_MODULE_SYMBOL) : NULL;
    return workspace->op || fail(error, ERROR_SYSTEM, NULL, "%s", dlerror());
}

static bool lay_out(struct workspace *workspace, size_t index, struct error *error)
{
    const struct operand *operand = &workspace->workload.layout.operands[index];
    struct argument *argument = &workspace->arguments[index];
    workspace->values[index] = &argument->value;
    size_t element_bytes = type_info(operand->type)->bytes, bytes = operand->count * element_bytes;
    bool compared = !workspace->op->check && operand->role != ROLE_IN;
    if (!buffer_resize(&argument->buffer, bytes, workspace->workload.misaligned ? element_bytes : 0,
                       error) ||
        !buffer_resize(&argument->start, operand->role == ROLE_INOUT ? bytes : 0, 0, error) ||
        !buffer_resize(&argument->expected, compared ? bytes : 0, 0, error))
        return false;
    if (operand->role == ROLE_SCALAR && type_info(operand->type)->is_integer)
        memcpy(&argument->value, &operand->integer, sizeof operand->integer);
    else if (operand->role == ROLE_SCALAR)
        type_store(operand->type, &argument->value, 0, operand->value);
    else
        argument->value.pointer = argument->buffer.data;
    return true;
}

static void fill(struct workspace *workspace, uint64_t seed)
{
    const struct workload *workload = &workspace->workload;
    for (size_t i = 0; i < workload->layout.count; i++) {
        const struct operand *operand = &workload->layout.operands[i];
        struct buffer *buffer = &workspace->arguments[i].buffer;
        if (operand->role == ROLE_OUT || workspace->op->prepare)
            memset(buffer->data, POISON_BYTE, buffer->bytes);
        else
            elements_randomize(operand, buffer->data, seed * MAX_ARGS + i);
    }
    if (workspace->op->prepare)
        workspace->op->prepare(workspace->values, workspace->round, seed);
    else
        workspace->op->init(workspace->values);
}

static void reset_outputs(struct workspace *workspace)
{
    workspace_restore(workspace);
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        struct buffer *buffer = &workspace->arguments[i].buffer;
        if (workspace->workload.layout.operands[i].role == ROLE_OUT)
            memset(buffer->data, POISON_BYTE, buffer->bytes);
    }
}

static bool arguments_are_intact(const struct workspace *workspace, struct error *error)
{
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct operand *operand = &workspace->workload.layout.operands[i];
        const struct argument *argument = &workspace->arguments[i];
        ptrdiff_t offset = 0, size = (ptrdiff_t)type_info(operand->type)->bytes;
        if (!buffer_guards_hold(&argument->buffer, &offset))
            return fail(error, ERROR_INVALID, NULL,
                        "it wrote out of bounds, to %s[%td]; %s has %zu elements", operand->name,
                        (offset < 0 ? offset - size + 1 : offset) / size, operand->name,
                        operand->count);
        if (operand->role == ROLE_IN &&
            XXH3_64bits(argument->buffer.data, argument->buffer.bytes) != argument->hash)
            return fail(error, ERROR_INVALID, NULL, "it changed the input %s", operand->name);
    }
    return true;
}

static void raise_scales(struct workspace *workspace)
{
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct operand *operand = &workspace->workload.layout.operands[i];
        struct argument *argument = &workspace->arguments[i];
        if (argument->expected.bytes > 0)
            argument->scale =
                fmax(argument->scale, elements_largest(operand, argument->buffer.data));
    }
}

/* A sum of random terms can cancel to almost nothing, beside which any rounding looks wrong. So an
 * output of very few elements takes its scale from several draws of the inputs. */
static void gauge_small_outputs(struct workspace *workspace)
{
    size_t fewest = VALUES_FOR_A_SCALE;
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct operand *operand = &workspace->workload.layout.operands[i];
        workspace->arguments[i].scale = 0;
        if (workspace->arguments[i].expected.bytes > 0 && !type_info(operand->type)->is_integer)
            fewest = MIN(fewest, operand->count);
    }
    for (size_t draw = 1; draw * fewest < VALUES_FOR_A_SCALE; draw++) {
        fill(workspace, workspace->workload.seed + draw);
        workspace->op->reference(workspace->values);
        raise_scales(workspace);
    }
}

static bool run_reference(struct workspace *workspace, struct error *error)
{
    workspace->op->reference(workspace->values);
    if (!arguments_are_intact(workspace, error))
        return fail_at(error, "the reference is wrong");
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct operand *operand = &workspace->workload.layout.operands[i];
        struct argument *argument = &workspace->arguments[i];
        memcpy(argument->expected.data, argument->buffer.data, argument->expected.bytes);
        if (operand->role != ROLE_IN &&
            !elements_are_numbers(operand, argument->buffer.data, error))
            return fail_at(error, "the reference is wrong");
    }
    workspace->has_expected = true;
    return true;
}

bool workspace_prepare(struct workspace *workspace, const struct workload *workload, int round,
                       struct error *error)
{
    if (!load_op(workspace, workload->op_module, error))
        return false;
    if (!workload_equal(&workspace->workload, workload))
        workspace->has_expected = false;
    memcpy(&workspace->workload, workload, sizeof *workload);
    workspace->generation++;
    workspace->round = MIN(round, workspace->op->exact_rounds);
    for (size_t i = 0; i < workload->layout.count; i++)
        if (!lay_out(workspace, i, error))
            return false;
    if (!workspace->op->check && !workspace->has_expected)
        gauge_small_outputs(workspace);
    fill(workspace, workload->seed);
    for (size_t i = 0; i < workload->layout.count; i++) {
        struct argument *argument = &workspace->arguments[i];
        bool is_input = workload->layout.operands[i].role == ROLE_IN;
        buffer_set_guards(&argument->buffer, is_input ? POISON_BYTE : TINY_BYTE);
        memcpy(argument->start.data, argument->buffer.data, argument->start.bytes);
        argument->hash = is_input ? XXH3_64bits(argument->buffer.data, argument->buffer.bytes) : 0;
    }
    if (workspace->op->check)
        return true;
    if (!workspace->has_expected && !run_reference(workspace, error))
        return false;
    reset_outputs(workspace);
    return true;
}

bool workspace_set_work(struct workspace *workspace, size_t bytes, bool checked,
                        struct error *error)
{
    if (!buffer_resize(&workspace->work, bytes, 0, error))
        return fail_at(error, "work_bytes");
    if (checked) {
        memset(workspace->work.data, POISON_BYTE, bytes);
        buffer_set_guards(&workspace->work, TINY_BYTE);
    }
    return true;
}

bool workspace_works_in_place(const struct workspace *workspace)
{
    for (size_t i = 0; i < workspace->workload.layout.count; i++)
        if (workspace->arguments[i].start.bytes > 0)
            return true;
    return false;
}

/* In even shares, so that each part is left in the cache of the thread likeliest to use it. */
static void copy_in_parallel(unsigned char *to, const unsigned char *from, size_t bytes)
{
#pragma omp parallel for schedule(static)
    for (size_t at = 0; at < bytes; at += COPY_BYTES)
        memcpy(to + at, from + at, MIN(COPY_BYTES, bytes - at));
}

void workspace_restore(struct workspace *workspace)
{
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        struct argument *argument = &workspace->arguments[i];
        if (argument->start.bytes > COPY_BYTES)
            copy_in_parallel(argument->buffer.data, argument->start.data, argument->start.bytes);
        else if (argument->start.bytes > 0)
            memcpy(argument->buffer.data, argument->start.data, argument->start.bytes);
    }
}

bool workspace_verify(struct workspace *workspace, struct error *error)
{
    const struct workload *workload = &workspace->workload;
    ptrdiff_t offset = 0;
    if (!arguments_are_intact(workspace, error))
        return false;
    if (!buffer_guards_hold(&workspace->work, &offset))
        return fail(error, ERROR_INVALID, NULL,
                    "it wrote out of bounds, to byte %td of work; work_bytes is %zu", offset,
                    workspace->work.bytes);
    if (workspace->op->check) {
        char message[CHECK_MESSAGE_BYTES] = "the op's check failed";
        return workspace->op->check(workspace->values, workspace->round, workload->seed, message) ||
               fail(error, ERROR_INVALID, NULL, "%.*s", CHECK_MESSAGE_BYTES, message);
    }
    for (size_t i = 0; i < workload->layout.count; i++) {
        const struct argument *argument = &workspace->arguments[i];
        if (argument->expected.bytes > 0 &&
            !elements_match(&workload->layout.operands[i], argument->buffer.data,
                            argument->expected.data, workload->tolerance, argument->scale, error))
            return false;
    }
    return true;
}

void workspace_rest(struct workspace *workspace)
{
    for (size_t i = 0; i < MAX_ARGS; i++) {
        buffer_rest(&workspace->arguments[i].buffer);
        buffer_rest(&workspace->arguments[i].start);
        buffer_rest(&workspace->arguments[i].expected);
    }
    buffer_rest(&workspace->work);
    workspace->has_expected = false;
    workspace->workload.layout.count = 0;
}
