#include "tuner/worker/cuda/call.h"

#include "tuner/nvidia/cubin_report.h"

enum { WARP_THREADS = 32 };

static const struct operand *operand_of(const struct call *call, size_t index)
{
    return &call->mirror->workspace->workload.layout.operands[index];
}

static bool set_constant(const struct call *call, const struct open_module *cubin,
                         const char *symbol, const void *bytes, size_t size, struct error *error)
{
    const struct driver *driver = &call->context->driver;
    cuda_address address = 0;
    size_t room = 0;
    if (!driver_ok(driver, driver->module_global(&address, &room, cubin->handle, symbol), symbol,
                   error))
        return fail_at(error, "the source has no such __constant__ variable");
    if (size > room)
        return fail(error, ERROR_INVALID, NULL,
                    "the __constant__ variable %s has %zu bytes, and its argument has %zu", symbol,
                    room, size);
    return size == 0 ||
           driver_ok(driver, driver->upload(address, bytes, size, call->context->stream),
                     "cannot set a __constant__ variable", error);
}

static bool set_constants(const struct call *call, const struct open_module *cubin,
                          struct error *error)
{
    const struct launches *launches = &call->invocation->launches;
    for (size_t i = 0; i < launches->constant_count; i++) {
        const struct constant *constant = &launches->constants[i];
        const struct operand *operand = operand_of(call, constant->arg);
        const struct argument *argument = &call->mirror->workspace->arguments[constant->arg];
        bool is_scalar = operand->role == ROLE_SCALAR;
        if (!set_constant(call, cubin, constant->symbol,
                          is_scalar ? (const void *)&argument->value : argument->buffer.data,
                          is_scalar ? type_info(operand->type)->bytes : argument->buffer.bytes,
                          error))
            return false;
    }
    return !launches->reads_knobs ||
           set_constant(call, cubin, KNOBS_SYMBOL, call->invocation->knobs,
                        sizeof call->invocation->knobs, error);
}

/* The driver reads as many bytes as the parameter has, so an integer may go to a narrower one that
 * holds it. Anything else of another size would be read as nonsense. */
static bool fits(const struct call *call, const struct launch *launch, size_t index, size_t size)
{
    size_t from = launch->args[index].from;
    bool is_number = from == FROM_NUMBER;
    if (from == FROM_TENSOR_MAP)
        return size == sizeof(struct cuda_tensor_map);
    if (!is_number && (from == FROM_WORK || operand_of(call, from)->role != ROLE_SCALAR))
        return size == sizeof(cuda_address);
    const struct type_info *type = type_info(is_number ? TYPE_I64 : operand_of(call, from)->type);
    if (!type->is_integer || size >= type->bytes)
        return size == type->bytes;
    double value = is_number ? (double)launch->args[index].number : operand_of(call, from)->value;
    double limit = (double)(UINT64_C(1) << 8 * size);
    return -limit / 2 <= value && value < limit;
}

static bool check_signature(const struct call *call, const struct launch *launch,
                            cuda_function function, struct error *error)
{
    const struct driver *driver = &call->context->driver;
    size_t offset = 0, size = 0;
    for (size_t i = 0;
         driver->parameter_info && driver->parameter_info(function, i, &offset, &size) == 0; i++) {
        if (i == launch->arg_count)
            return fail(error, ERROR_INVALID, NULL,
                        "%s has more parameters than the %zu of its launch: add to \"args\"",
                        launch->entry, launch->arg_count);
        if (!fits(call, launch, i, size))
            return fail(error, ERROR_INVALID, NULL,
                        "parameter %zu of %s has %zu bytes, which does not fit its argument: check "
                        "its type, and the order of \"args\"",
                        i + 1, launch->entry, size);
    }
    return true;
}

static bool bind_launch(struct call *call, const struct open_module *cubin, size_t index,
                        struct error *error)
{
    const struct driver *driver = &call->context->driver;
    const struct launch *launch = &call->invocation->launches.items[index];
    const struct cubin_entry *entry = cubin_report_entry(cubin->contents, launch->entry, error);
    cuda_function *function = &call->functions[index];
    struct cuda_tensor_map *map = call->maps[index];
    for (size_t i = 0; i < launch->arg_count; i++) {
        size_t from = launch->args[i].from;
        call->parameters[index][i] = from == FROM_NUMBER       ? (void *)&launch->args[i].number
                                     : from == FROM_TENSOR_MAP ? (void *)map++
                                     : from == FROM_WORK       ? (void *)&call->mirror->work.data
                                                               : call->values[from];
    }
    return entry &&
           driver_ok(driver, driver->module_function(function, cubin->handle, entry->symbol),
                     launch->entry, error) &&
           check_signature(call, launch, *function, error);
}

/* A launch must ask for more than 48 KiB of shared memory in advance. Two launches of one function
 * must both fit under its limit. */
static bool allow_shared_memory(const struct call *call, size_t index, struct error *error)
{
    const struct driver *driver = &call->context->driver;
    const struct launches *launches = &call->invocation->launches;
    int64_t bytes = 0;
    for (size_t i = 0; i < launches->count; i++)
        if (call->functions[i] == call->functions[index] && launches->items[i].shared_bytes > bytes)
            bytes = launches->items[i].shared_bytes;
    return bytes == 0 ||
           driver_ok(driver,
                     driver->function_set(call->functions[index],
                                          DRIVER_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                          (int)bytes),
                     "it cannot have its shared memory", error);
}

static bool bind_cubin(struct call *call, struct error *error)
{
    const struct open_module *cubin = context_cubin(call->context, call->invocation->module, error);
    size_t count = call->invocation->launches.count;
    bool ok = cubin != NULL;
    for (size_t i = 0; ok && i < count; i++)
        ok = bind_launch(call, cubin, i, error);
    for (size_t i = 0; ok && i < count; i++)
        ok = allow_shared_memory(call, i, error);
    return ok && set_constants(call, cubin, error);
}

bool call_bind(struct call *call, struct error *error)
{
    const struct mirror *mirror = call->mirror;
    const struct invocation *invocation = call->invocation;
    for (size_t i = 0; i < mirror->workspace->workload.layout.count; i++)
        call->values[i] = operand_of(call, i)->role == ROLE_SCALAR
                              ? mirror->workspace->values[i]
                              : (void *)&mirror->images[i].data;
    if (invocation->launches.count > 0)
        return bind_cubin(call, error);
    call->values[MAX_ARGS + HOST_VALUE_STREAM] = call->context->stream;
    call->values[MAX_ARGS + HOST_VALUE_REFUSAL] = call->refusal;
    const struct open_module *module =
        modules_get(&call->context->shared_objects, invocation, error);
    if (!module)
        return false;
    call->host = module->contents;
    call->host->configure(invocation->knobs);
    return true;
}

/* The driver lists the axes from the innermost, and has no stride for that one. */
static bool map_tensor(const struct call *call, const struct tensor_map *map,
                       struct cuda_tensor_map *encoded, struct error *error)
{
    const struct driver *driver = &call->context->driver;
    const struct operand *operand = operand_of(call, map->arg);
    uint64_t lengths[MAX_MAP_AXES], strides[MAX_MAP_AXES], bytes = (uint64_t)map->element_bytes;
    uint32_t box[MAX_MAP_AXES], steps[MAX_MAP_AXES];
    for (size_t i = 0; i < map->axis_count; i++) {
        lengths[i] = operand->shape[map->axis_count - 1 - i];
        strides[i] = bytes *= lengths[i] + (i == 0 ? operand->padding : 0);
        box[i] = (uint32_t)map->box[map->axis_count - 1 - i];
        steps[i] = 1;
    }
    void *address = NULL;
    memcpy(&address, &call->mirror->images[map->arg].data, sizeof address);
    cuda_result result = driver->encode_tensor_map(
        (struct CUtensorMap_st *)encoded, tensor_map_data_type(operand->type),
        (uint32_t)map->axis_count, address, lengths, strides, box, steps, 0,
        tensor_map_swizzle(map->swizzle_bytes), DRIVER_TENSOR_MAP_L2_PROMOTION_L2_128B, 0);
    return driver_ok(driver, result, operand->name, error) ||
           fail_at(error, "cannot make a tensor map");
}

bool call_map_tensors(struct call *call, struct error *error)
{
    const struct launches *launches = &call->invocation->launches;
    for (size_t i = 0; i < launches->count; i++)
        for (size_t j = 0; j < launches->items[i].map_count; j++)
            if (!map_tensor(call, &launches->items[i].maps[j], &call->maps[i][j], error))
                return false;
    return true;
}

static cuda_result start_launch(struct call *call, size_t index)
{
    const struct driver *driver = &call->context->driver;
    const struct launch *launch = &call->invocation->launches.items[index];
    struct cuda_launch_attribute cluster = {.id = DRIVER_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION};
    struct cuda_launch_config x = {.shared_bytes = (unsigned)launch->shared_bytes,
                                   .stream = call->context->stream,
                                   .attributes = &cluster,
                                   .attribute_count = 1};
    for (size_t axis = 0; axis < 3; axis++) {
        x.grid[axis] = (unsigned)launch->grid[axis];
        x.block[axis] = (unsigned)launch->block[axis];
        cluster.cluster[axis] = (unsigned)launch->cluster[axis];
    }
    if (launch_has_clusters(launch))
        return driver->launch_configured((const void *)&x, call->functions[index],
                                         call->parameters[index], NULL);
    return driver->launch(call->functions[index], x.grid[0], x.grid[1], x.grid[2], x.block[0],
                          x.block[1], x.block[2], x.shared_bytes, x.stream, call->parameters[index],
                          NULL);
}

static bool enqueue_launches(struct call *call, struct error *error)
{
    const struct driver *driver = &call->context->driver;
    const struct launches *launches = &call->invocation->launches;
    for (size_t i = 0; i < launches->count; i++)
        if (!driver_ok(driver, start_launch(call, i), launches->items[i].entry, error))
            return fail_at(error, "cannot launch");
    return true;
}

static bool enqueue_host(struct call *call, struct error *error)
{
    void *work = NULL;
    memcpy(&work, &call->mirror->work.data, sizeof work);
    call->refusal[0] = '\0';
    call->host->call(call->values, work);
    return !call->refusal[0] ||
           fail(error, ERROR_INVALID, NULL, "%.*s", REFUSAL_BYTES, call->refusal);
}

bool call_enqueue(struct call *call, struct error *error)
{
    const struct driver *driver = &call->context->driver;
    bool transfers = call->invocation->transfers;
    return (!transfers || driver_ok(driver, mirror_copy(call->mirror, SEND_INPUTS),
                                    "cannot copy to the GPU", error)) &&
           (call->host ? enqueue_host(call, error) : enqueue_launches(call, error)) &&
           (!transfers || driver_ok(driver, mirror_copy(call->mirror, FETCH_OUTPUTS),
                                    "cannot copy from the GPU", error));
}

void call_read_occupancy(const struct call *call, struct readings *readings)
{
    const struct launches *launches = &call->invocation->launches;
    const struct launch *launch = &launches->items[launches->main];
    int threads = (int)(launch->block[0] * launch->block[1] * launch->block[2]), blocks = 0;
    if (call->host ||
        call->context->driver.resident_blocks(&blocks, call->functions[launches->main], threads,
                                              (size_t)launch->shared_bytes) != 0)
        return;
    int warps = blocks * ((threads + WARP_THREADS - 1) / WARP_THREADS);
    readings_set(readings, READING_OCCUPANCY,
                 (double)(warps * WARP_THREADS) / call->context->sm_threads);
}
