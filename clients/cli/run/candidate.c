#include "clients/cli/run/candidate.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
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

/* An operand this large is unlikely to be still in L1 or L2. */
static const double large_operand_bytes = 256 << 10;

/* The copies of an operand take at most this much memory, which is more than a cache holds. */
static const double most_replayed_bytes = 256 << 20;

/* Writes the size that is at `place` in the program's call: as a constant, unless it varies in a
 * family. */
static void write_size(FILE *out, const struct call_range *calls, int place)
{
    if (calls->least.sizes[place] == calls->greatest.sizes[place])
        fprintf(out, "%d", calls->least.sizes[place]);
    else
        fprintf(out, "sizes[%d]", place);
}

/* The exported function is given the one form in which libhone_blas.so calls every winner. In the
 * forms here, a digit stands for one of the sizes of the row-major call, and A and B for its
 * operands. An exported file may include itself, and must not then meet the function again. */
static void write_entry(FILE *out, const char *symbol, const struct call_range *calls)
{
    static const char *const types[] = {"float", "double", "float _Complex", "double _Complex"};
    static const char *const forms[] = {[BLAS_GEMM] =
                                            "0, 1, 2, alpha_value, A, 3, B, 4, beta_value, c, 5",
                                        [BLAS_GEMV] = "0, 1, alpha_value, a, 3, b, beta_value, c",
                                        [BLAS_SYRK] = "1, 2, alpha_value, a, 3, beta_value, c, 5"};
    struct blas_call places = calls->least;
    bool swaps = places.interface != BLAS_C_ROW_MAJOR;
    for (int i = 0; i < BLAS_SIZES; i++)
        places.sizes[i] = i;
    places = request_by_rows(&places);
    fprintf(out,
            "\n#if __INCLUDE_LEVEL__ == 0\nvoid %s(const void *alpha, const void *a, const void "
            "*b, const void *beta, void *c, const int *sizes)\n"
            "{\n    %s alpha_value, beta_value;\n"
            "    __builtin_memcpy(&alpha_value, alpha, sizeof alpha_value);\n"
            "    __builtin_memcpy(&beta_value, beta, sizeof beta_value);\n    %s_op(",
            symbol, types[places.type % LENGTH(types)], symbol);
    for (const char *at = forms[places.routine % LENGTH(forms)]; *at; at++) {
        if (*at >= '0' && *at <= '5')
            write_size(out, calls, places.sizes[*at - '0']);
        else
            fputc(*at == 'A' ? "ab"[swaps] : *at == 'B' ? "ba"[swaps] : *at, out);
    }
    fputs(");\n}\n#endif\n", out);
}

static bool fetch_source(struct cli *cli, cJSON *query, const struct replay_result *verdict,
                         const char *path, struct error *error)
{
    char name[64];
    FILE *out = fopen(path, "we");
    if (!out)
        return fail_errno(error, "cannot write %s", path);
    text_format(name, sizeof name, "%s_op", verdict->symbol);
    json_put_string(query, "name", name);
    json_put_boolean(query, "built-in", true);
    struct call call = {.path = "/best/source",
                        .query = query,
                        .gives_code = true,
                        .patience_s = INFINITY,
                        .sink = out};
    bool ok = api_call(cli->api, &call, NULL, error);
    write_entry(out, verdict->symbol, &verdict->scope.calls);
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
    const char *environment[MAX_VARIABLES + LENGTH(counts) + 1] = {"LD_", RECORD_LIBRARY_VARIABLES};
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

/* A task's replay, in the file that hone-blas-replay shares. */
struct replay_session {
    const struct profile *profile;
    const struct call_group *task;
    const struct winner_cache *cache;
    int fd;
    struct replay *replay;
    bool is_disturbed;
};

/* Replays each of the task's samples. As they stand for equal shares of the library's time, a
 * round's time for the winner is the mean of its ratios to the library's. */
static bool measure(struct replay_session *session, int threads, struct estimate *speedup,
                    struct error *error)
{
    struct replay *replay = session->replay;
    double library[REPLAY_MAX_ROUNDS] = {0}, winner[REPLAY_MAX_ROUNDS] = {0};
    size_t rounds = REPLAY_MAX_ROUNDS;
    for (size_t i = 0; i < session->task->sample_count; i++) {
        const struct profile_row *row = session->task->samples[i];
        replay->call = row->call;
        plan_operands(session->profile, row, replay->operands);
        if (!run_replay(session->cache, session->fd, replay, threads, error))
            return false;
        rounds = MIN(rounds, replay->rounds);
        session->is_disturbed |= replay->disturbed_batches >= replay->rounds / 2;
        for (size_t round = 0; round < rounds; round++) {
            library[round] += 1;
            winner[round] += replay->winner_us[round] / replay->library_us[round];
        }
    }
    *speedup = estimate_ratio(library, winner, rounds);
    return true;
}

/* A winner with one thread is also tried against the library on one, so that it can serve the same
 * program inside a parallel region or under a limit. */
static bool race(struct replay_session *session, struct replay_result *verdict, struct error *error)
{
    struct winner_scope *scope = &verdict->scope;
    struct estimate speedup;
    if (!measure(session, scope->most_threads, &speedup, error))
        return false;
    scope->least_threads = scope->most_threads;
    verdict->speedup = speedup.median;
    if (speedup.low < least_speedup) {
        verdict->object_bytes = 0;
        return !session->is_disturbed ||
               fail(error, ERROR_BUSY, NULL,
                    "its winner ran at %.2g to %.2g times the library's speed, on a machine that "
                    "is too busy to say more: try again later",
                    speedup.low, speedup.high);
    }
    if (scope->team_size > 1 || scope->most_threads == 1)
        return true;
    if (!measure(session, 1, &speedup, error))
        return false;
    if (speedup.low >= least_speedup)
        scope->least_threads = 1;
    return true;
}

bool candidate_judge(struct cli *cli, const struct profile *profile, const struct call_group *task,
                     const struct winner_cache *cache, cJSON *query, int team_size,
                     const char *scratch, struct cached_winner *winner, struct error *error)
{
    const struct profile_row *row = task_row(task);
    struct replay_result *verdict = &winner->verdict;
    char source[PATH_MAX];
    uint64_t unique = 0;
    verdict->scope =
        (struct winner_scope){task->calls, row->library->id, 1, row->threads, team_size};
    if (getrandom(&unique, sizeof unique, 0) < 0)
        return fail_errno(error, "cannot name the winner");
    text_format(verdict->symbol, sizeof verdict->symbol, "hone_%016" PRIx64, unique);
    if (!path_join(source, scratch, "winner.c", error) ||
        !fetch_source(cli, query, verdict, source, error) || !compile(scratch, winner, error) ||
        !winner_cache_link(cache, winner, 1, scratch, error))
        return false;
    int fd = memfd_create("replay", MFD_CLOEXEC);
    struct replay *replay =
        fd >= 0 && ftruncate(fd, sizeof *replay) == 0
            ? mmap(NULL, sizeof *replay, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0)
            : MAP_FAILED;
    bool ok = replay != MAP_FAILED || fail_errno(error, "cannot prepare the replay");
    if (ok) {
        memcpy(&replay->library, row->library, sizeof replay->library);
        replay->team_size = team_size;
        ok =
            path_join(replay->stand_in, scratch, BLAS_LIBRARY_NAME, error) &&
            race(&(struct replay_session){profile, task, cache, fd, replay, false}, verdict, error);
        munmap(replay, sizeof *replay);
    }
    close(fd);
    return ok;
}
