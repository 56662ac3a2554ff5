#include "tuner/worker/workspace.h"

#include <dlfcn.h>
#include <sys/param.h>
#include <xxhash.h>

#include "tuner/base/file.h"
#include "tuner/catalog/npy.h"
#include "tuner/worker/inputs.h"

enum { COPY_BYTES = 8192 };

static void do_nothing(void **values)
{
    (void)values;
}

static bool load_op(struct workspace *workspace, const struct workload *workload,
                    struct error *error)
{
    static const struct op_module no_code = {.init = do_nothing};
    const char *path = workload->op_module;
    if (workload->standard != STANDARD_OP_MODULE)
        return (workspace->op = &no_code);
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
    argument->operand = operand;
    workspace->values[index] = &argument->value;
    size_t bytes = operand->count * type_info(operand->type)->bytes;
    if (!buffer_resize(&argument->buffer, bytes, error) ||
        !buffer_resize(&argument->start, operand->role == ROLE_INOUT ? bytes : 0, error))
        return false;
    if (operand->role != ROLE_SCALAR) {
        buffer_move(&argument->buffer, workspace->workload.position, operand->align);
        argument->value.pointer = argument->buffer.data;
    } else if (type_info(operand->type)->is_integer) {
        memcpy(&argument->value, &operand->integer, sizeof operand->integer);
    } else {
        type_store(operand->type, &argument->value, 0, operand->value);
    }
    return true;
}

/* Every byte of an `out` buffer holds this before a call. */
static unsigned char blank_byte(const struct workspace *workspace)
{
    return workspace->workload.stale_outputs ? STALE_BYTE : POISON_BYTE;
}

static uint64_t hash_of(const struct buffer *buffer)
{
    return XXH3_64bits(buffer->data, buffer->bytes);
}

bool workspace_load_array(struct workspace *workspace, size_t index, const struct digest *id,
                          struct error *error)
{
    const struct operand *operand = &workspace->workload.layout.operands[index];
    char name[sizeof DATA_FOLDER + DIGEST_SIZE], path[PATH_MAX];
    text_format(name, sizeof name, DATA_FOLDER "/%s", id->hex);
    return (path_beside(path, workspace->workload.op_module, name, error) &&
            npy_load(path, operand, workspace->arguments[index].buffer.data, error)) ||
           fail_at(error, "the array for %s", operand->name);
}

static bool fill_buffer(struct workspace *workspace, size_t index, struct error *error)
{
    const struct workload *workload = &workspace->workload;
    const struct operand *operand = &workload->layout.operands[index];
    struct argument *argument = &workspace->arguments[index];
    struct buffer *buffer = &argument->buffer;
    if (*operand->data.hex) {
        argument->hash = 0; /* So it counts as set by the op, whose values are not replaced. */
        return workspace_load_array(workspace, index, &operand->data, error);
    }
    if (operand->role == ROLE_OUT || workspace->op->prepare) {
        memset(buffer->data, operand->role == ROLE_OUT ? blank_byte(workspace) : POISON_BYTE,
               buffer->bytes);
    } else if (operand->role != ROLE_SCALAR) {
        inputs_draw(operand, buffer->data,
                    draw_of_input(workload->draw, &workload->layout, operand),
                    workload->seed * MAX_ARGS + index);
        argument->hash = hash_of(buffer);
    }
    return true;
}

/* Keeps what is needed to undo a call, and to tell what it changed. */
static void remember_start(const struct workspace *workspace, struct argument *argument)
{
    enum role role = argument->operand->role;
    struct buffer *buffer = &argument->buffer;
    uint64_t drawn_hash = argument->hash;
    argument->hash =
        role == ROLE_IN || (role == ROLE_INOUT && !workspace->op->prepare) ? hash_of(buffer) : 0;
    argument->is_set_by_op =
        role == ROLE_OUT
            ? !bytes_are_all(buffer->data, buffer->bytes, blank_byte(workspace))
            : role != ROLE_SCALAR && (workspace->op->prepare || argument->hash != drawn_hash);
    buffer_set_guards(buffer, role == ROLE_IN ? POISON_BYTE : TINY_BYTE);
    memcpy(argument->start.data, buffer->data, argument->start.bytes);
}

bool workspace_fill(struct workspace *workspace, const struct workload *workload, int round,
                    struct error *error)
{
    workspace->is_filled = false;
    if (!load_op(workspace, workload, error))
        return false;
    memcpy(&workspace->workload, workload, sizeof *workload);
    workspace->generation++;
    workspace->round = MIN(round, workspace->op->exact_rounds);
    workspace->verified_hash = 0;
    for (size_t i = 0; i < workload->layout.count; i++) {
        if (!lay_out(workspace, i, error) || !fill_buffer(workspace, i, error))
            return false;
    }
    if (workspace->op->prepare)
        workspace->op->prepare(workspace->values, workspace->round, workload->seed);
    else
        workspace->op->init(workspace->values);
    for (size_t i = 0; i < workload->layout.count; i++)
        remember_start(workspace, &workspace->arguments[i]);
    workspace->is_filled = true;
    return true;
}

bool workspace_can_reset(const struct workspace *workspace)
{
    for (size_t i = 0; workspace->op->prepare && i < workspace->workload.layout.count; i++)
        if (workspace->workload.layout.operands[i].role == ROLE_OUT &&
            workspace->arguments[i].is_set_by_op)
            return false;
    return true;
}

void workspace_reset(struct workspace *workspace)
{
    workspace_restore(workspace);
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        struct buffer *buffer = &workspace->arguments[i].buffer;
        if (workspace->workload.layout.operands[i].role == ROLE_OUT)
            memset(buffer->data, blank_byte(workspace), buffer->bytes);
    }
}

bool workspace_is_intact(const struct workspace *workspace, struct error *error)
{
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct operand *operand = &workspace->workload.layout.operands[i];
        const struct argument *argument = &workspace->arguments[i];
        ptrdiff_t offset = 0, size = (ptrdiff_t)type_info(operand->type)->bytes;
        if (!buffer_guards_hold(&argument->buffer, &offset))
            return fail(
                error, ERROR_INVALID, NULL, "it wrote out of bounds, to %s; %s has %zu elements",
                operand_element(operand, (offset < 0 ? offset - size + 1 : offset) / size).text,
                operand->name, operand->count);
        if (operand->role == ROLE_IN && hash_of(&argument->buffer) != argument->hash)
            return fail(error, ERROR_INVALID, NULL, "it changed the input %s", operand->name);
    }
    return true;
}

bool workspace_is_written(const struct workspace *workspace)
{
    unsigned char blank[sizeof(double complex)];
    memset(blank, blank_byte(workspace), sizeof blank);
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct operand *operand = &workspace->workload.layout.operands[i];
        const struct buffer *buffer = &workspace->arguments[i].buffer;
        if (operand->role == ROLE_OUT &&
            memmem(buffer->data, buffer->bytes, blank, type_info(operand->type)->bytes))
            return false;
    }
    return workspace_can_reset(workspace);
}

uint64_t workspace_hash_outputs(const struct workspace *workspace)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < workspace->workload.layout.count; i++) {
        const struct buffer *buffer = &workspace->arguments[i].buffer;
        if (operand_is_output(&workspace->workload.layout.operands[i]))
            hash = XXH3_64bits_withSeed(buffer->data, buffer->bytes, hash);
    }
    return hash | 1;
}

bool workspace_set_work(struct workspace *workspace, size_t bytes, bool checked,
                        struct error *error)
{
    if (!buffer_resize(&workspace->work, bytes, error))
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

/* Copies in even shares, to leave each part in the cache of the thread likeliest to use it. */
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

void workspace_trim(struct workspace *workspace)
{
    for (; workspace; workspace = workspace->reference.spare) {
        for (size_t i = 0; i < MAX_ARGS; i++) {
            buffer_trim(&workspace->arguments[i].buffer);
            buffer_trim(&workspace->arguments[i].start);
            buffer_trim(&workspace->arguments[i].expected);
            buffer_trim(&workspace->arguments[i].slack);
        }
        buffer_trim(&workspace->work);
        workspace->is_filled = workspace->reference.has_run = false;
        workspace->workload.layout.count = 0;
    }
}
