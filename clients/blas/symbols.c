/* The BLAS functions that this library stands in for. Each reads its arguments into a blas_call,
 * and runs that call's winner if it has one. All other calls go to the program's own library with
 * the very arguments that came, so that bad ones reach its xerbla.
 *
 * Integers and C's enums are declared as long, which on a 64-bit Linux passes on either width. */
#include "clients/blas/recorder.h"
#include "clients/blas/team.h"
#include "clients/blas/winner.h"

enum { CBLAS_ROW_MAJOR = 101, CBLAS_NO_TRANS = 111, CBLAS_UPPER = 121 };
enum { WINNER_BITS = 12, WINNER_SLOTS = 1 << WINNER_BITS };

/* Open addressing: a slot has a winner's place + 1. */
static uint16_t winner_index[WINNER_SLOTS];
static const struct blas_winner *families[MAX_WINNERS + 1];

/* The reference CBLAS calls the Fortran functions, and such a call must count once. */
static _Thread_local bool is_in_cblas;

__attribute__((constructor)) static void index_winners(void)
{
    for (uint16_t i = 0, family_count = 0; i < MAX_WINNERS && hone_winners[i].scope.library; i++) {
        const struct call_range *calls = &hone_winners[i].scope.calls;
        if (call_range_is_family(calls)) {
            if (hone_winners[i].run)
                families[family_count++] = &hone_winners[i];
            continue;
        }
        uint32_t slot = blas_call_hash(&calls->least) >> (32 - WINNER_BITS);
        while (winner_index[slot])
            slot = (slot + 1) % WINNER_SLOTS;
        winner_index[slot] = i + 1;
    }
}

static bool may_serve(const struct winner_scope *winner, const struct library *library)
{
    int threads = library_threads(library);
    return threads >= winner->least_threads && threads <= winner->most_threads &&
           (winner->team_size == 1 || winner->team_size <= library_team_limit(library, threads));
}

__attribute__((noinline)) static const struct blas_winner *
find_family(const struct blas_call *call, const struct library *library)
{
    struct call_range alone = call_range_of(call);
    for (const struct blas_winner *const *family = families; *family; family++)
        if ((*family)->scope.library == library->id &&
            call_range_covers(&(*family)->scope.calls, &alone) &&
            may_serve(&(*family)->scope, library))
            return blas_call_is_valid(call) ? *family : NULL;
    return NULL;
}

/* Functions that take a call's address get a copy, so that the call itself need not be in memory.
 */
#define COPY_OF(call)                                                                              \
    (&(struct blas_call){                                                                          \
        .words = {(call)->words[0], (call)->words[1], (call)->words[2], (call)->words[3]}})

/* A call that equals a winner's is valid, so its arguments need no other check. */
static const struct blas_winner *find_winner(const struct blas_call *call, uint32_t hash,
                                             const struct library *library)
{
    for (uint32_t slot = hash >> (32 - WINNER_BITS); winner_index[slot];
         slot = (slot + 1) % WINNER_SLOTS) {
        const struct blas_winner *winner = &hone_winners[winner_index[slot] - 1];
        if (blas_call_equal(&winner->scope.calls.least, call) &&
            winner->scope.library == library->id && may_serve(&winner->scope, library))
            return winner->run ? winner : NULL;
    }
    return *families ? find_family(COPY_OF(call), library) : NULL;
}

static struct tally *find_tally(const struct blas_call *call, uint32_t hash, uint64_t source)
{
    struct tally *tally = recorder_find_fast(call, hash, source);
    if (tally || !recorder_is_on)
        return tally;
    return recorder_search(COPY_OF(call), source);
}

/* An integer that 32 bits do not hold becomes 0, and so the call is only passed on. The empty asm
 * keeps the load at 32 bits: a wider one of what the caller has just stored would stall. */
static uint64_t c_integer(const struct library *library, long value)
{
    uint32_t low = (uint32_t)value;
    __asm__("" : "+r"(low));
    return !library->has_long_integers || value == (int32_t)value ? low : 0;
}

static uint64_t fortran_integer(const struct library *library, const void *value)
{
    return library->has_long_integers ? c_integer(library, *(const long *)value)
                                      : *(const uint32_t *)value;
}

/* The place of a value among `count` that follow each other, as those of CBLAS's enums do. */
static uint64_t c_choice(long value, unsigned first, unsigned count, uint64_t otherwise)
{
    return (unsigned)value - first < count ? (unsigned)value - first : otherwise;
}

static uint64_t fortran_trans(const char *trans)
{
    int letter = *trans | ('a' - 'A');
    return letter == 'n'   ? BLAS_PLAIN
           : letter == 't' ? BLAS_TRANSPOSED
           : letter == 'c' ? BLAS_CONJUGATED
                           : BLAS_BAD;
}

static uint64_t fortran_triangle(const char *triangle)
{
    int letter = *triangle | ('a' - 'A');
    return letter == 'u' ? BLAS_UPPER : letter == 'l' ? BLAS_LOWER : BLAS_BAD;
}

/* A BLAS does not read the scalars of an empty call, so they may be missing. */
static uint64_t factor(enum blas_type type, const void *value)
{
    bool is_single = type == BLAS_S || type == BLAS_C;
    const float *floats = value;
    const double *doubles = value;
    if (!value || (type >= BLAS_C && (is_single ? floats[1] != 0 : doubles[1] != 0)))
        return BLAS_OTHER;
    if (is_single ? floats[0] == 1 : doubles[0] == 1)
        return BLAS_ONE;
    return (is_single ? floats[0] == 0 : doubles[0] == 0) ? BLAS_ZERO : BLAS_OTHER;
}

/* The words of a blas_call. */
#define WORDS(integer, m, n, k, lda, ldb, ldc)                                                     \
    integer(library, m) | integer(library, n) << 32, (k) | integer(library, lda) << 32,            \
        (ldb) | integer(library, ldc) << 32
#define KIND(routine, type, interface, trans_a, trans_b, triangle, alpha, beta)                    \
    ((routine) | (type) << 8 | (interface) << 16 | (trans_a) << 24 | (uint64_t)(trans_b) << 32 |   \
     (uint64_t)(triangle) << 40 | factor(type, alpha) << 48 | factor(type, beta) << 56)

/* Defines one function, whose operands are called a and c. The last arguments are the call's words.
 */
#define STAND_IN(name, prefix, suffix, is_cblas, parameters, arguments, alpha, b, beta, ...)       \
    __attribute__((visibility("default"), flatten)) void name parameters;                          \
    void name parameters                                                                           \
    {                                                                                              \
        static struct symbol symbol = {NULL, #name, #prefix, #suffix};                             \
        const struct binding *binding = symbol_binding(&symbol, __builtin_return_address(0));      \
        const struct library *library = binding->library;                                          \
        const struct blas_call call = {.words = {__VA_ARGS__}};                                    \
        uint32_t hash = blas_call_hash(&call);                                                     \
        const struct blas_winner *winner = find_winner(&call, hash, library);                      \
        struct tally *tally =                                                                      \
            !(is_cblas) && is_in_cblas                                                             \
                ? NULL                                                                             \
                : find_tally(&call, hash, library->id ^ (winner ? RECORD_PASSED_ON : 0));          \
        bool is_timed = tally && recorder_count(tally);                                            \
        int64_t started_ns = is_timed ? recorder_start(tally, library, a, b, c) : 0;               \
        if (winner) {                                                                              \
            team_source = (struct team_source){library, winner->scope.team_size, 0};               \
            winner->run(alpha, a, b, beta, c, COPY_OF(&call)->sizes);                              \
        } else {                                                                                   \
            if (is_cblas)                                                                          \
                is_in_cblas = tally;                                                               \
            ((__typeof__(name) *)binding->function) arguments;                                     \
            if (is_cblas)                                                                          \
                is_in_cblas = false;                                                               \
        }                                                                                          \
        if (is_timed)                                                                              \
            recorder_stop(tally, started_ns);                                                      \
    }

typedef const void *in;

/* The last arguments are the lengths that Fortran passes with its strings. */
#define FORTRAN(letter, type, prefix, suffix)                                                      \
    STAND_IN(                                                                                      \
        prefix##letter##gemm_##suffix, prefix, suffix, false,                                      \
        (in ta, in tb, in m, in n, in k, in alpha, in a, in lda, in b, in ldb, in beta, void *c,   \
         in ldc, size_t length_a, size_t length_b),                                                \
        (ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, length_a, length_b), alpha, b,      \
        beta,                                                                                      \
        WORDS(fortran_integer, m, n, fortran_integer(library, k), lda,                             \
              fortran_integer(library, ldb), ldc),                                                 \
        KIND(BLAS_GEMM, type, BLAS_FORTRAN, fortran_trans(ta), fortran_trans(tb), 0, alpha, beta)) \
    STAND_IN(prefix##letter##gemv_##suffix, prefix, suffix, false,                                 \
             (in ta, in m, in n, in alpha, in a, in lda, in b, in step_b, in beta, void *c,        \
              in step_c, size_t length),                                                           \
             (ta, m, n, alpha, a, lda, b, step_b, beta, c, step_c, length), alpha, b, beta,        \
             WORDS(fortran_integer, m, n, 1, lda, fortran_integer(library, step_b), step_c),       \
             KIND(BLAS_GEMV, type, BLAS_FORTRAN, fortran_trans(ta), 0, 0, alpha, beta))            \
    STAND_IN(prefix##letter##syrk_##suffix, prefix, suffix, false,                                 \
             (in triangle, in ta, in n, in k, in alpha, in a, in lda, in beta, void *c, in ldc,    \
              size_t length_t, size_t length_a),                                                   \
             (triangle, ta, n, k, alpha, a, lda, beta, c, ldc, length_t, length_a), alpha, NULL,   \
             beta, WORDS(fortran_integer, n, n, fortran_integer(library, k), lda, 0, ldc),         \
             KIND(BLAS_SYRK, type, BLAS_FORTRAN, fortran_trans(ta), 0, fortran_triangle(triangle), \
                  alpha, beta))

#define C_INTERFACE                                                                                \
    (BLAS_C_ROW_MAJOR + c_choice(order, CBLAS_ROW_MAJOR, 2, BLAS_BAD - BLAS_C_ROW_MAJOR))
#define C_TRANS(trans) c_choice(trans, CBLAS_NO_TRANS, 3, BLAS_BAD)

/* CBLAS takes a real scalar by value and a complex one by address: `at` is & or nothing. */
#define CBLAS(letter, type, scalar, at, prefix, suffix)                                            \
    STAND_IN(prefix##cblas_##letter##gemm##suffix, prefix, suffix, true,                           \
             (long order, long ta, long tb, long m, long n, long k, scalar alpha, in a, long lda,  \
              in b, long ldb, scalar beta, void *c, long ldc),                                     \
             (order, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc), at alpha, b, at beta,  \
             WORDS(c_integer, m, n, c_integer(library, k), lda, c_integer(library, ldb), ldc),     \
             KIND(BLAS_GEMM, type, C_INTERFACE, C_TRANS(ta), C_TRANS(tb), 0, at alpha, at beta))   \
    STAND_IN(prefix##cblas_##letter##gemv##suffix, prefix, suffix, true,                           \
             (long order, long ta, long m, long n, scalar alpha, in a, long lda, in b,             \
              long step_b, scalar beta, void *c, long step_c),                                     \
             (order, ta, m, n, alpha, a, lda, b, step_b, beta, c, step_c), at alpha, b, at beta,   \
             WORDS(c_integer, m, n, 1, lda, c_integer(library, step_b), step_c),                   \
             KIND(BLAS_GEMV, type, C_INTERFACE, C_TRANS(ta), 0, 0, at alpha, at beta))             \
    STAND_IN(prefix##cblas_##letter##syrk##suffix, prefix, suffix, true,                           \
             (long order, long triangle, long ta, long n, long k, scalar alpha, in a, long lda,    \
              scalar beta, void *c, long ldc),                                                     \
             (order, triangle, ta, n, k, alpha, a, lda, beta, c, ldc), at alpha, NULL, at beta,    \
             WORDS(c_integer, n, n, c_integer(library, k), lda, 0, ldc),                           \
             KIND(BLAS_SYRK, type, C_INTERFACE, C_TRANS(ta), 0,                                    \
                  c_choice(triangle, CBLAS_UPPER, 2, BLAS_BAD), at alpha, at beta))

#define ALL_TYPES(prefix, suffix)                                                                  \
    FORTRAN(s, BLAS_S, prefix, suffix)                                                             \
    FORTRAN(d, BLAS_D, prefix, suffix)                                                             \
    FORTRAN(c, BLAS_C, prefix, suffix)                                                             \
    FORTRAN(z, BLAS_Z, prefix, suffix)                                                             \
    CBLAS(s, BLAS_S, float, &, prefix, suffix)                                                     \
    CBLAS(d, BLAS_D, double, &, prefix, suffix)                                                    \
    CBLAS(c, BLAS_C, in, , prefix, suffix)                                                         \
    CBLAS(z, BLAS_Z, in, , prefix, suffix)

ALL_TYPES(, )
ALL_TYPES(, 64_)       /* NumPy 1's wheels */
ALL_TYPES(scipy_, )    /* SciPy's wheels */
ALL_TYPES(scipy_, 64_) /* NumPy 2's wheels */
