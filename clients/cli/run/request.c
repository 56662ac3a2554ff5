#include "clients/cli/run/request.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <xxhash.h>

#include "clients/cli/reply.h"
#include "clients/cli/run/task.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"

/* From these many multiply-adds on, OpenBLAS uses its threads. A winner uses none below them, or a
 * program that runs a process on each core would have more threads than it had without hone. */
static const double threaded_gemm = 1 << 20, threaded_gemv = 460800;

/* Small operands that come one after another are prefetched, which the daemon's cold calls are not.
 */
static const double least_cold_bytes = 256 << 10;

static const double least_share = 0.01, miss_patience_s = 0.25;

const char *request_obstacle(const struct blas_call *call)
{
    if (call->type >= BLAS_C &&
        (call->trans_a == BLAS_CONJUGATED || call->trans_b == BLAS_CONJUGATED))
        return "hone does not conjugate";
    if (call->routine == BLAS_GEMV && (call->ldb != 1 || call->ldc != 1))
        return "a vector is strided";
    return call->alpha == BLAS_ZERO ? "alpha is 0" : NULL;
}

bool request_is_worthwhile(const struct profile *profile, const struct profile_row *row)
{
    return !request_obstacle(&row->call) && row->time_s > least_share * profile->time_s;
}

struct blas_call request_by_rows(const struct blas_call *call)
{
    struct blas_call turned = *call;
    if (call->interface == BLAS_C_ROW_MAJOR)
        return turned;
    turned.interface = BLAS_C_ROW_MAJOR;
    turned.m = call->n;
    turned.n = call->m;
    if (call->routine == BLAS_GEMM) {
        turned.lda = call->ldb;
        turned.ldb = call->lda;
        turned.trans_a = call->trans_b;
        turned.trans_b = call->trans_a;
    } else {
        turned.trans_a = !call->trans_a;
        turned.triangle =
            call->routine == BLAS_SYRK && call->triangle == BLAS_UPPER ? BLAS_LOWER : BLAS_UPPER;
    }
    return turned;
}

static void put_unless_zero(cJSON *subject, const char *key, int64_t value)
{
    if (value)
        json_put_integer(subject, key, value);
}

int request_threads(const struct profile_row *row)
{
    return blas_call_work(&row->call) >=
                   (row->call.routine == BLAS_GEMV ? threaded_gemv : threaded_gemm)
               ? row->team_limit
               : 1;
}

void request_put_dims(cJSON *object, const struct blas_call *least,
                      const struct blas_call *greatest)
{
    const struct blas_call from = request_by_rows(least), to = request_by_rows(greatest);
    for (int i = from.routine == BLAS_SYRK; i < (from.routine == BLAS_GEMV ? 2 : 3); i++) {
        const char name[] = {"mnk"[i], '\0'};
        char span[32];
        text_format(span, sizeof span, "%d..%d", from.sizes[i], to.sizes[i]);
        if (from.sizes[i] == to.sizes[i])
            json_put_integer(object, name, from.sizes[i]);
        else
            json_put_string(object, name, span);
    }
}

cJSON *request_subject(const struct profile *profile, const struct profile_row *row,
                       const cJSON *cpu)
{
    static const char *const dtypes[] = {"f32", "f64", "c64", "c128"};
    const struct blas_call by_rows = request_by_rows(&row->call), *call = &by_rows;
    bool is_gemm = call->routine == BLAS_GEMM, is_syrk = call->routine == BLAS_SYRK;
    cJSON *subject = cJSON_CreateObject();
    json_put_string(subject, "op",
                    is_gemm         ? "gemm"
                    : is_syrk       ? "syrk"
                    : call->trans_a ? "gevm"
                                    : "gemv");
    json_put_string(subject, "dtype", dtypes[call->type % LENGTH(dtypes)]);
    put_unless_zero(subject, "lda_pad", call->lda - blas_operand(call, 0).length);
    if (is_gemm || is_syrk) {
        json_put_boolean(subject, "trans_a", call->trans_a);
        put_unless_zero(subject, "ldc_pad", call->ldc - call->n);
    }
    if (is_gemm) {
        json_put_boolean(subject, "trans_b", call->trans_b);
        put_unless_zero(subject, "ldb_pad", call->ldb - blas_operand(call, 1).length);
    }
    if (is_syrk)
        json_put_boolean(subject, "upper", call->triangle == BLAS_UPPER);
    json_put_boolean(subject, "with_alpha", call->alpha != BLAS_ONE);
    json_put_boolean(subject, "with_beta", call->beta != BLAS_ZERO);
    json_put_string(subject, "device", "cpu");
    bool is_cold =
        fmax(profile_operand_bytes(call, 0), profile_operand_bytes(call, 1)) >= least_cold_bytes &&
        profile_working_set_bytes(profile, row) > reply_number(cpu, "l3_bytes");
    json_put_string(subject, "cache", is_cold ? "cold" : "hot");
    json_put_integer(subject, "max_threads",
                     (int64_t)fmin(request_threads(row), reply_number(cpu, "cores")));
    return subject;
}

const cJSON *request_cpu(struct cli *cli, double patience_s, struct reply *devices,
                         struct error *error)
{
    if (!api_call(cli->api, &(struct call){.path = "/devices", .patience_s = patience_s}, devices,
                  error))
        return NULL;
    const cJSON *device = NULL;
    cJSON_ArrayForEach (device, json_member(devices->json, "devices"))
        if (strcmp(reply_text(device, "name"), "cpu") == 0)
            return device;
    error_set(error, ERROR_UNAVAILABLE, NULL,
              "the daemon cannot tune for its CPU: see \"hone devices\"");
    return NULL;
}

/* Only a call that is a task of its own can be a miss. Of a family's many short calls, timing noise
 * makes different ones look worth tuning in each run, and each new miss starts a daemon. */
static bool is_miss(const struct call_group *task, const struct winner_cache *cache)
{
    const struct profile_row *row = task_row(task);
    return !call_range_is_family(&task->calls) && !row->is_served &&
           !winner_cache_find(cache, task->calls, row->library->id, row->threads);
}

/* Leaves an empty file for the call, and says whether there was none before. */
static bool is_new_miss(const struct profile_row *row, const struct winner_cache *cache)
{
    char folder[PATH_MAX], path[PATH_MAX];
    struct error ignored;
    if (!*cache->folder || !path_join(folder, cache->folder, "missed", &ignored) ||
        !folder_make(folder, &ignored))
        return false;
    text_format(path, sizeof path, "%s/%016" PRIx64, folder,
                XXH3_64bits(&row->call, sizeof row->call));
    return mknod(path, S_IFREG | S_IRUSR, 0) == 0;
}

void request_note_misses(struct cli *cli, const struct profile *profile,
                         const struct winner_cache *cache)
{
    struct call_group tasks[MAX_TASKS], *end = tasks + tasks_list(profile, tasks);
    bool has_misses = false, has_news = false;
    for (const struct call_group *task = tasks; task < end; task++) {
        has_misses |= is_miss(task, cache);
        has_news |= is_miss(task, cache) && is_new_miss(task_row(task), cache);
    }
    /* A private daemon takes a tenth of a second to start, so it hears of each call only once. */
    bool keeps_state = !cli_switch(cli, "local") || cli_option(cli, "state");
    if (!has_misses || !keeps_state || !(has_news || cli->api || cli_has_daemon(cli)))
        return;
    struct error error;
    struct reply devices = {0};
    cli->local.never_waits = true;
    const cJSON *cpu = cli_connect_or_start(cli, &error)
                           ? request_cpu(cli, miss_patience_s, &devices, &error)
                           : NULL;
    for (const struct call_group *task = tasks; cpu && task < end; task++) {
        const struct profile_row *row = task_row(task);
        if (!is_miss(task, cache))
            continue;
        cJSON *query = request_subject(profile, row, cpu);
        request_put_dims(query, &row->call, &row->call);
        json_put_boolean(query, "exact", true);
        struct call call = {.path = "/best", .query = query, .patience_s = miss_patience_s};
        if (!api_call(cli->api, &call, NULL, &error) && !api_refusal(cli->api))
            cpu = NULL;
        cJSON_Delete(query);
    }
    reply_free(&devices);
}
