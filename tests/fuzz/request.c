/* The body of POST /bench is read and checked, on a node with a CPU and an invented GPU. */
#include <stdlib.h>

#include "daemon/core/json_forms.h"
#include "daemon/request/bench_request.h"
#include "tests/fuzz/fuzz.h"
#include "tuner/nvidia/gpu_inventory.h"

static const struct node *node_with_gpu(void)
{
    static const struct device_type gpu = {.kind = DEVICE_CUDA};
    static const struct toolkit no_nvcc;
    struct node *node = fuzz_node();
    node->devices->count = 2;
    node->devices->items[1] = (struct device){
        .type = &gpu,
        .host = node->host,
        .name = "cuda:0",
        .target = {.compiler = &node->host->compiler, .toolkit = &no_nvcc},
        .facts
            .of = {[FACT_SMS] = 132, [FACT_SHARED_BYTES] = 232448, [FACT_COMPUTE_CAPABILITY] = 90},
        .memory_bytes = (size_t)80 << 30};
    return node;
}

/* A 404 from /best gives such a request, so it must ask for just that subject. */
static void require_round_trip(const struct node *node, const struct assignment *assignment)
{
    const struct task *task = &assignment->plan.context.task;
    struct subject subject = {task->problem, assignment->device, task->conditions};
    struct bench_request again;
    struct error error;
    char *text = json_print(wire_request(&subject, node->devices), &error);
    require(text);
    if (bench_request_read(&again, node, fuzz_catalog(), text, strlen(text), 1, &error)) {
        const struct task *read = &again.assignments[0].plan.context.task;
        require(again.count == 1 && again.assignments[0].device == assignment->device);
        require(problem_equal(&read->problem, &task->problem));
        require(read->conditions.cold == task->conditions.cold &&
                read->conditions.max_threads == task->conditions.max_threads &&
                read->conditions.transfers == task->conditions.transfers);
    } else { /* only a kernel that does not compete may have the dtype */
        require_success(assignment->narrow, &error);
    }
    bench_request_free(&again);
    free(text);
}

/* Only such a request may be left with no problem: the first shard always has one. */
static bool is_later_shard(const char *text, size_t size)
{
    struct error error;
    cJSON *json = json_parse_object(text, size, "the body", &error);
    const cJSON *first = cJSON_GetArrayItem(json_member(json, "shard"), 0);
    int64_t index = 0;
    bool ok = json_integer(first, "shard", 0, INT32_MAX, &index, &error);
    cJSON_Delete(json);
    return ok && index > 0;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct node *node = node_with_gpu();
    char *text = fuzz_text(data, size);
    struct bench_request request;
    struct error error;
    bool ok = bench_request_read(&request, node, fuzz_catalog(), text, size, 1, &error);
    if (ok && request.count == 0) {
        require(is_later_shard(text, size));
    } else if (ok) {
        require((int64_t)request.count <= node->settings->max_problems);
        require_round_trip(node, &request.assignments[request.count - 1]);
        request.count = 1; /* the check takes up to 0.2 s over the others */
    }
    if (!ok || !bench_request_check(&request, NULL, &error))
        require_refusal(&error);
    bench_request_free(&request);
    free(text);
    return 0;
}
