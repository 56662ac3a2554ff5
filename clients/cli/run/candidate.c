#include "clients/cli/run/candidate.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <unistd.h>

#include "clients/cli/reply.h"
#include "clients/cli/run/tool.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"
#include "tuner/base/text.h"
#include "tuner/measure/statistics.h"

enum { MAX_OBJECT_BYTES = 64 << 20, MAX_VARIABLES = 128 };

/* A winner is used only if it is this many times as fast, with 95% confidence. */
static const double least_speedup = 1.05;

/* An operand of the first size is not one that the program has just left in L1 or L2. No cache is
 * as large as the second. */
static const double large_operand_bytes = 256 << 10, most_replayed_bytes = 256 << 20;

/* The exported function is given the one form in which libhone_blas.so calls every winner. */
static void write_entry(FILE *out, const char *symbol, const struct blas_call *given)
{
    const struct blas_call by_rows = request_by_rows(given), *call = &by_rows;
    bool swaps = given->interface != BLAS_C_ROW_MAJOR;
    static const char *const types[] = {"float", "double", "float _Complex", "double _Complex"};
    const char *type = types[call->type % LENGTH(types)];
    fprintf(
        out,
        "\nvoid %s(const void *alpha, const void *a, const void *b, const void *beta, void *c)\n"
        "{\n    %s alpha_value, beta_value;\n"
        "    __builtin_memcpy(&alpha_value, alpha, sizeof alpha_value);\n"
        "    __builtin_memcpy(&beta_value, beta, sizeof beta_value);\n    %s_op(%d, %d, ",
        symbol, type, symbol, call->m, call->n);
    if (call->routine == BLAS_GEMM)
        fprintf(out, "%d, alpha_value, %s, %d, %s, %d, beta_value, c, %d);\n}\n", call->k,
                swaps ? "b" : "a", call->lda, swaps ? "a" : "b", call->ldb, call->ldc);
    else
        fprintf(out, "alpha_value, a, %d, b, beta_value, c);\n}\n", call->lda);
}

static bool fetch_source(struct cli *cli, const cJSON *subject, const cJSON *best,
                         const struct verdict *verdict, const char *path, struct error *error)
{
    char name[64];
    FILE *out = fopen(path, "we");
    if (!out)
        return fail_errno(error, "cannot write %s", path);
    text_format(name, sizeof name, "%s_op", verdict->symbol);
    cJSON *query = cJSON_Duplicate(subject, true);
    json_put_string(query, "kernel", reply_text(best, "kernel"));
    json_put_string(query, "name", name);
    json_put_boolean(query, "exact", true);
    struct call call = {.path = "/best/source",
                        .query = query,
                        .gives_code = true,
                        .patience_s = INFINITY,
                        .sink = out};
    bool ok = api_call(cli->api, &call, NULL, error);
    cJSON_Delete(query);
    write_entry(out, verdict->symbol, &verdict->scope.call);
    return (fclose(out) == 0 || fail_errno(error, "cannot write %s", path)) && ok;
}

/* An exported file's constructor and destructor look after libgomp and dlclose, which do not arise
 * here. They are left out, as they would run this CPU's instructions on any other. */
static bool compile(const char *scratch, struct cached_winner *winner, struct error *error)
{
    static const char *const argv[] = {"gcc",
                                       "-O3",
                                       "-march=native",
                                       "-fopenmp",
                                       "-fPIC",
                                       "-std=gnu17",
                                       "-w",
                                       "-ftls-model=initial-exec",
                                       "-fno-semantic-interposition",
                                       "-Dconstructor=unused",
                                       "-Ddestructor=unused",
                                       "-c",
                                       "winner.c",
                                       NULL};
    char path[PATH_MAX];
    size_t length = 0;
    bool ok = tool_run(&(struct process_options){.argv = argv, .folder = scratch}, error) &&
              path_join(path, scratch, "winner.o", error) &&
              (winner->object = file_read(path, MAX_OBJECT_BYTES, &length, error));
    winner->verdict.object_bytes = length;
    return ok;
}

/* The program's other calls also push this one's operands out of the caches. More copies of the
 * larger input stand in for them. */
static void plan_operands(const struct profile *profile, const struct profile_row *row,
                          struct replayed_operand *operands)
{
    double bytes[BLAS_OPERANDS], others_bytes = profile_working_set_bytes(profile, row);
    for (int i = 0; i < BLAS_OPERANDS; i++) {
        bytes[i] = profile_operand_bytes(&row->call, i);
        others_bytes -= bytes[i] * (double)row->operands[i].copies;
    }
    for (int i = 0; i < BLAS_OPERANDS; i++) {
        struct blas_operand shape = blas_operand(&row->call, i);
        double copies = (double)row->operands[i].copies;
        double spanned_bytes = bytes[i] * (double)shape.stride / (double)shape.length;
        if (i == (bytes[1] > bytes[0]) && bytes[i] >= large_operand_bytes)
            copies += floor(fmax(0, others_bytes) / bytes[i]);
        operands[i] = row->operands[i];
        operands[i].copies = (int64_t)fmax(1, fmin(copies, most_replayed_bytes / spanned_bytes));
    }
}

/* The library gets the variables that it had in the program, and the given number of threads. */
static bool run_replay(const struct winner_cache *cache, int fd, const struct replay *replay,
                       int threads, struct error *error)
{
    static const char *const counts[] = {"OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS",
                                         "MKL_NUM_THREADS", "BLIS_NUM_THREADS"};
    const char *environment[MAX_VARIABLES + LENGTH(counts) + 1] = {
        "LD_", "OPENBLAS_", "GOTO_", "OMP_", "GOMP_", "KMP_", "MKL_", "BLIS_", "FLEXIBLAS"};
    char program[PATH_MAX], settings[LENGTH(counts)][48];
    size_t count = 0;
    while (environment[count])
        count++;
    for (size_t i = 0; i < LENGTH(counts); i++) {
        text_format(settings[i], sizeof *settings, "%s=%d", counts[i], threads);
        environment[count++] = settings[i];
    }
    for (const char *each = replay->library.variables; *each && count < MAX_VARIABLES;
         each += strlen(each) + 1)
        if (!strstr(each, "_NUM_THREADS="))
            environment[count++] = each;
    return path_join(program, cache->helpers, "hone-blas-replay", error) &&
           tool_run(&(struct process_options){.argv = (const char *[]){program, NULL},
                                              .environment = environment,
                                              .channel_fd = fd},
                    error);
}

static struct estimate speedup_in(const struct replay *replay)
{
    return estimate_ratio(replay->library_us, replay->winner_us, replay->rounds);
}

/* A winner with one thread is also tried against the library on one, so that it can serve the same
 * program inside a parallel region or under a limit. */
static bool race(const struct winner_cache *cache, int fd, struct replay *replay,
                 struct verdict *verdict, struct error *error)
{
    struct winner_scope *scope = &verdict->scope;
    if (!run_replay(cache, fd, replay, scope->most_threads, error))
        return false;
    scope->least_threads = scope->most_threads;
    verdict->speedup = speedup_in(replay).median;
    if (speedup_in(replay).low < least_speedup) {
        verdict->object_bytes = 0;
        return replay->disturbed_batches < replay->rounds / 2 ||
               fail(error, ERROR_BUSY, NULL,
                    "the machine is too busy to show a gain: try again later");
    }
    if (scope->team_size > 1 || scope->most_threads == 1)
        return true;
    if (!run_replay(cache, fd, replay, 1, error))
        return false;
    if (speedup_in(replay).low >= least_speedup)
        scope->least_threads = 1;
    return true;
}

bool candidate_judge(struct cli *cli, const struct profile *profile, const struct profile_row *row,
                     const struct winner_cache *cache, const cJSON *subject, const cJSON *best,
                     const char *scratch, struct cached_winner *winner, struct error *error)
{
    struct verdict *verdict = &winner->verdict;
    char source[PATH_MAX];
    uint64_t unique = 0;
    double team_size = fmax(1, reply_number(json_member(best, "config"), "threads"));
    verdict->scope =
        (struct winner_scope){row->call, row->library->id, 1, row->threads, (int32_t)team_size};
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return fail_errno(error, "cannot name the winner");
    text_format(verdict->symbol, sizeof verdict->symbol, "hone_%016" PRIx64, unique);
    if (!path_join(source, scratch, "winner.c", error) ||
        !fetch_source(cli, subject, best, verdict, source, error) ||
        !compile(scratch, winner, error) || !winner_cache_link(cache, winner, 1, scratch, error))
        return false;
    int fd = memfd_create("replay", MFD_CLOEXEC);
    struct replay *replay =
        fd >= 0 && ftruncate(fd, sizeof *replay) == 0
            ? mmap(NULL, sizeof *replay, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
            : MAP_FAILED;
    bool ok = replay != MAP_FAILED || fail_errno(error, "cannot prepare the replay");
    if (ok) {
        memcpy(&replay->library, row->library, sizeof replay->library);
        replay->call = row->call;
        replay->team_size = verdict->scope.team_size;
        plan_operands(profile, row, replay->operands);
        ok = path_join(replay->stand_in, scratch, BLAS_LIBRARY_NAME, error) &&
             race(cache, fd, replay, verdict, error);
        munmap(replay, sizeof *replay);
    }
    close(fd);
    return ok;
}
