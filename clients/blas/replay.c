/* hone-blas-replay: makes one recorded call again, in turns to the program's own BLAS and to a
 * winner behind libhone_blas.so. It checks that they agree, and times both. The daemon cannot do
 * this: the library may be where its workers must not read, and runs by the program's environment.
 */
#include "clients/blas/replay.h"

#include <complex.h>
#include <dlfcn.h>
#include <fenv.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

#include "tuner/base/rng.h"
#include "tuner/worker/cpu/run_delay.h"

enum { PAGE = 4096, CACHE_LINE = 64, HUGE_PAGES_FROM = 4 << 20, FEWEST_ROUNDS = 8 };
enum { ROW_MAJOR = 101, NO_TRANS = 111, UPPER = 121 };

static const double disturbing_share = 0.1; /* of a batch, spent waiting for a core */

/* A call of `long_call_us` is timed on its own. Shorter ones are timed in batches. */
static const double batch_us = 1500, all_rounds_us = 200000, long_call_us = 10;

struct operand {
    struct blas_operand shape;
    size_t bytes, spacing, copies, turn;
    char *first;
};

struct caller {
    struct blas_call call;
    struct operand operands[BLAS_OPERANDS];
    union scalar {
        float complex single;
        double complex twice;
    } alpha, beta;
};

typedef void function(void);

_Noreturn static void die(const char *message)
{
    fputs(message, stderr);
    exit(EXIT_FAILURE);
}

static double read_us(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e6 + (double)now.tv_nsec / 1e3;
}

static bool is_single(const struct blas_call *call)
{
    return call->type == BLAS_S || call->type == BLAS_C;
}

static union scalar scalar_of(const struct blas_call *call, enum blas_factor factor)
{
    double complex value = factor == BLAS_OTHER ? 0.5 + 0.25 * I : factor == BLAS_ONE;
    return is_single(call) ? (union scalar){.single = (float complex)value}
                           : (union scalar){.twice = value};
}

static char *line_of(const struct caller *caller, const struct operand *operand, size_t copy,
                     int64_t line)
{
    size_t stride = (size_t)operand->shape.stride * blas_type_bytes(caller->call.type);
    return operand->first + copy * operand->spacing + (size_t)line * stride;
}

static size_t line_bytes(const struct caller *caller, const struct operand *operand)
{
    return (size_t)operand->shape.length * blas_type_bytes(caller->call.type);
}

/* Small copies lie end to end, as in a stack of matrices. Large arrays get huge pages, as NumPy's
 * do. Every copy has the same values. */
static void make_operand(struct caller *caller, int index, struct replayed_operand recorded)
{
    struct operand *operand = &caller->operands[index];
    struct blas_operand shape = operand->shape = blas_operand(&caller->call, index);
    struct rng rng = {(uint64_t)index + 1};
    operand->bytes = (size_t)(shape.lines * shape.stride) * blas_type_bytes(caller->call.type);
    operand->spacing = operand->bytes < PAGE
                           ? operand->bytes
                           : (operand->bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    operand->copies = (size_t)recorded.copies;
    size_t total = operand->spacing * operand->copies + PAGE;
    char *memory = mmap(NULL, total, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        die("there is no memory for the operands");
    if (total >= HUGE_PAGES_FROM)
        madvise(memory, total, MADV_HUGEPAGE);
    operand->first = memory + (size_t)index * 17 * CACHE_LINE + recorded.misalignment;
    for (int64_t line = 0; line < shape.lines; line++) {
        void *values = line_of(caller, operand, 0, line);
        for (size_t i = 0; i < line_bytes(caller, operand) / (is_single(&caller->call) ? 4 : 8);
             i++) {
            double value = (double)(rng_next(&rng) >> 11) * 0x1p-52 - 1;
            if (is_single(&caller->call))
                ((float *)values)[i] = (float)value;
            else
                ((double *)values)[i] = value;
        }
    }
    for (size_t copy = 1; copy < operand->copies; copy++)
        for (int64_t line = 0; line < shape.lines; line++)
            memcpy(line_of(caller, operand, copy, line), line_of(caller, operand, 0, line),
                   line_bytes(caller, operand));
}

/* A long can be read as an int, as the CPU is little-endian. */
static void call_fortran(const struct caller *caller, function *routine, void *a, void *b, void *c)
{
    typedef const void *in;
    const struct blas_call *x = &caller->call;
    const long m = x->m, n = x->n, k = x->k, lda = x->lda, ldb = x->ldb, ldc = x->ldc;
    in trans_a = &"NTC"[x->trans_a], trans_b = &"NTC"[x->trans_b];
    if (x->routine == BLAS_GEMM)
        ((void (*)(in, in, in, in, in, in, in, in, in, in, in, void *, in, size_t, size_t))routine)(
            trans_a, trans_b, &m, &n, &k, &caller->alpha, a, &lda, b, &ldb, &caller->beta, c, &ldc,
            1, 1);
    else if (x->routine == BLAS_SYRK)
        ((void (*)(in, in, in, in, in, in, in, in, void *, in, size_t, size_t))routine)(
            &"UL"[x->triangle], trans_a, &n, &k, &caller -> alpha, a, &lda, &caller -> beta, c,
            &ldc, 1, 1);
    else
        ((void (*)(in, in, in, in, in, in, in, in, in, void *, in, size_t))routine)(
            trans_a, &m, &n, &caller->alpha, a, &lda, b, &ldb, &caller->beta, c, &ldc, 1);
}

/* CBLAS's functions differ in how they take a scalar. */
#define CALL_CBLAS(scalar, alpha, beta)                                                            \
    (x.routine == BLAS_GEMM                                                                        \
         ? ((void (*)(long, long, long, long, long, long, scalar, void *, long, void *, long,      \
                      scalar, void *, long))routine)(order, trans_a, trans_b, x.m, x.n, x.k,       \
                                                     alpha, a, x.lda, b, x.ldb, beta, c, x.ldc)    \
     : x.routine == BLAS_SYRK                                                                      \
         ? ((void (*)(long, long, long, long, long, scalar, void *, long, scalar, void *,          \
                      long))routine)(order, UPPER + x.triangle, trans_a, x.n, x.k, alpha, a,       \
                                     x.lda, beta, c, x.ldc)                                        \
         : ((void (*)(long, long, long, long, scalar, void *, long, void *, long, scalar, void *,  \
                      long))routine)(order, trans_a, x.m, x.n, alpha, a, x.lda, b, x.ldb, beta, c, \
                                     x.ldc))

static void call_cblas(const struct caller *caller, function *routine, void *a, void *b, void *c)
{
    const struct blas_call x = caller->call;
    long order = ROW_MAJOR + (x.interface == BLAS_C_COLUMN_MAJOR);
    long trans_a = NO_TRANS + x.trans_a, trans_b = NO_TRANS + x.trans_b;
    if (x.type == BLAS_S)
        CALL_CBLAS(float, crealf(caller->alpha.single), crealf(caller->beta.single));
    else if (x.type == BLAS_D)
        CALL_CBLAS(double, creal(caller->alpha.twice), creal(caller->beta.twice));
    else
        CALL_CBLAS(const void *, &caller->alpha, &caller->beta);
}

static void call_once(struct caller *caller, function *routine)
{
    void *at[BLAS_OPERANDS];
    for (int i = 0; i < BLAS_OPERANDS; i++) {
        struct operand *operand = &caller->operands[i];
        at[i] = operand->first + operand->turn * operand->spacing;
        operand->turn = operand->turn + 1 < operand->copies ? operand->turn + 1 : 0;
    }
    (caller->call.interface == BLAS_FORTRAN ? call_fortran : call_cblas)(caller, routine, at[0],
                                                                         at[1], at[2]);
}

/* Between two calls a program works on the output, which draws it into the calling core's cache. */
static void touch_output(const struct caller *caller)
{
    const struct operand *c = &caller->operands[2];
    for (int64_t line = 0; line < c->shape.lines; line++) {
        volatile char *bytes = line_of(caller, c, (c->turn + c->copies - 1) % c->copies, line);
        for (size_t i = 0; i < line_bytes(caller, c); i += CACHE_LINE)
            bytes[i] = bytes[i];
    }
}

static double time_calls(struct caller *caller, function *routine, long count, bool one_by_one)
{
    double total_us = 0;
    for (long done = 0; done < count;) {
        double start_us = read_us(CLOCK_MONOTONIC);
        for (long end = one_by_one ? done + 1 : count; done < end; done++)
            call_once(caller, routine);
        total_us += read_us(CLOCK_MONOTONIC) - start_us;
        if (one_by_one)
            touch_output(caller);
    }
    return total_us / (double)count;
}

static double value_at(const struct caller *caller, const void *values, size_t index)
{
    return is_single(&caller->call) ? ((const float *)values)[index]
                                    : ((const double *)values)[index];
}

/* NumPy warns of the floating-point flags that a product raises, so a winner must raise none. */
static void check_agreement(const struct caller *caller, function *library, function *winner)
{
    struct caller by_library = *caller, by_winner = *caller;
    make_operand(&by_library, 2, (struct replayed_operand){.copies = 1});
    make_operand(&by_winner, 2, (struct replayed_operand){.copies = 1});
    call_once(&by_library, library);
    feclearexcept(FE_ALL_EXCEPT);
    call_once(&by_winner, winner);
    if (fetestexcept(FE_INVALID | FE_OVERFLOW | FE_DIVBYZERO))
        die("the winner raises floating-point exceptions");
    const struct blas_call *call = &caller->call;
    const struct operand *wanted = &by_library.operands[2], *got = &by_winner.operands[2];
    double terms = call->routine != BLAS_GEMV ? call->k : (double)caller->operands[1].shape.lines;
    double tolerance = 8 * (terms + 1) * (is_single(call) ? FLT_EPSILON : DBL_EPSILON);
    for (int64_t line = 0; line < got->shape.lines; line++)
        for (size_t i = 0; i < line_bytes(caller, got) / (is_single(call) ? 4 : 8); i++)
            if (!(fabs(value_at(caller, line_of(caller, got, 0, line), i) -
                       value_at(caller, line_of(caller, wanted, 0, line), i)) <= tolerance))
                die("the winner and the library give different results");
}

/* Other work on the machine can slow a team of threads many times over, and must not make a winner.
 * So the library is credited with the longest that any thread waited for a core. A winner is
 * credited only if it has one thread, and only with that thread's wait. */
static double time_batch(struct caller *caller, function *routine, bool is_winner, long count,
                         bool one_by_one, struct replay *replay)
{
    static struct run_delay before;
    run_delay_read(&before);
    double idle_us = read_us(CLOCK_THREAD_CPUTIME_ID) - read_us(CLOCK_MONOTONIC);
    double time_us = time_calls(caller, routine, count, one_by_one) * (double)count;
    idle_us += read_us(CLOCK_MONOTONIC) - read_us(CLOCK_THREAD_CPUTIME_ID);
    double waited_us = run_delay_since_s(&before) * 1e6;
    replay->disturbed_batches += waited_us > disturbing_share * time_us;
    if (is_winner)
        waited_us = replay->team_size == 1 && idle_us < time_us ? fmin(waited_us, idle_us) : 0;
    return fmax(time_us - fmax(0, waited_us), time_us / 1000) / (double)count;
}

static void take_turns(struct caller *caller, function *library, function *winner,
                       struct replay *replay)
{
    double call_us = time_calls(caller, library, 1, false);
    for (long count = 1; count == 1 || call_us * (double)count < batch_us; count *= 4)
        call_us = time_calls(caller, library, count, false);
    long count = (long)ceil(batch_us / call_us);
    bool one_by_one = call_us > long_call_us;
    double end_us = read_us(CLOCK_MONOTONIC) + all_rounds_us;
    replay->rounds = replay->disturbed_batches = 0;
    for (size_t i = 0;
         i < REPLAY_MAX_ROUNDS && (i < FEWEST_ROUNDS || read_us(CLOCK_MONOTONIC) < end_us); i++) {
        for (size_t turn = i; turn < i + 2; turn++) {
            bool is_winner = turn % 2;
            function *routine = is_winner ? winner : library;
            if (call_us < 4 * batch_us) /* This wakes its threads. */
                call_once(caller, routine);
            (is_winner ? replay->winner_us : replay->library_us)[i] =
                time_batch(caller, routine, is_winner, count, one_by_one, replay);
        }
        replay->rounds++;
    }
}

static function *load(const char *path, int scope, const struct replay *replay)
{
    const struct blas_call *call = &replay->call;
    bool is_fortran = call->interface == BLAS_FORTRAN;
    char name[64];
    snprintf(name, sizeof name, "%s%s%s%s%s", replay->library.prefix, is_fortran ? "" : "cblas_",
             blas_call_name(call).text, is_fortran ? "_" : "", replay->library.suffix);
    function *routine = NULL;
    void *handle = dlopen(path, RTLD_LAZY | scope);
    if (!handle || !(*(void **)&routine = dlsym(handle, name)))
        die(dlerror());
    return routine;
}

int main(void)
{
    struct replay *replay =
        mmap(NULL, sizeof *replay, PROT_READ | PROT_WRITE, MAP_SHARED, REPLAY_FD, 0);
    if (replay == MAP_FAILED)
        die("hone-blas-replay is part of \"hone run\", and is not run by hand\n");
    function *library = load(replay->library.path, RTLD_GLOBAL, replay);
    function *winner = load(replay->stand_in, RTLD_LOCAL, replay);
    struct caller caller = {.call = replay->call,
                            .alpha = scalar_of(&replay->call, replay->call.alpha),
                            .beta = scalar_of(&replay->call, replay->call.beta)};
    for (int i = 0; i < BLAS_OPERANDS; i++)
        make_operand(&caller, i, replay->operands[i]);
    check_agreement(&caller, library, winner);
    take_turns(&caller, library, winner, replay);
    return EXIT_SUCCESS;
}
