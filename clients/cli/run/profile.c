#include "clients/cli/run/profile.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tuner/base/arena.h"
#include "tuner/base/text.h"

enum { CACHE_LINE = 64, SEEN_BITS = 64, MOST_COUNTABLE_BITS = 56 };

/* The record takes memory only where it is written. A limit on the size of files holds for it. */
bool profile_open(struct profile *profile, struct error *error)
{
    struct stat status;
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &limit);
    rlim_t bytes = MIN((rlim_t)(1 + RECORD_MAX_TABLES) * RECORD_PART_BYTES, limit.rlim_cur);
    *profile = (struct profile){.fd = memfd_create("hone-blas-record", MFD_CLOEXEC)};
    if (bytes < (rlim_t)2 * RECORD_PART_BYTES)
        return fail(error, ERROR_LIMIT, NULL, "calls cannot be recorded under this ulimit -f");
    void *header = MAP_FAILED;
    if (profile->fd < 0 || ftruncate(profile->fd, (off_t)bytes) != 0 ||
        fstat(profile->fd, &status) != 0 ||
        (header = mmap(NULL, RECORD_PART_BYTES, PROT_READ, MAP_SHARED, profile->fd, 0)) ==
            MAP_FAILED)
        return fail_errno(error, "calls cannot be recorded");
    profile->header = header;
    text_format(profile->variable, sizeof profile->variable, RECORD_VARIABLE "=%ju:/proc/%d/fd/%d",
                (uintmax_t)status.st_ino, getpid(), profile->fd);
    return true;
}

double profile_operand_bytes(const struct blas_call *call, int index)
{
    struct blas_operand shape = blas_operand(call, index);
    return (double)shape.lines * (double)shape.length * (double)blas_type_bytes(call->type);
}

/* Linear counting gives the number of addresses from the bits that they have set. If there are too
 * many for that, as in a stack of small matrices, they are taken to fill the range that they span.
 */
static struct replayed_operand operand_of(const struct tally *tally, int index)
{
    const struct operand_places *places = &tally->places[index];
    int bits = __builtin_popcountll(places->seen);
    double counted = bits > MOST_COUNTABLE_BITS ? (double)tally->count
                                                : -SEEN_BITS * log(1 - (double)bits / SEEN_BITS);
    double spanned = 1 + (double)(places->highest - places->lowest) /
                             fmax(1, profile_operand_bytes(&tally->call, index));
    return (struct replayed_operand){(int64_t)fmax(1, round(fmin(counted, spanned))),
                                     (uint32_t)(places->lowest % CACHE_LINE)};
}

static double time_s_of(const struct tally *tally)
{
    return tally->covered
               ? (double)tally->time_ns / 1e9 * (double)tally->count / (double)tally->covered
               : 0;
}

static bool add_tally(struct profile *profile, const struct tally *tally, struct error *error)
{
    const struct recorded_library *library = profile->header->libraries;
    const struct recorded_library *end = library + RECORD_MAX_LIBRARIES;
    while (library < end && library->id != (tally->source | RECORD_PASSED_ON))
        library++;
    profile->count += (double)tally->count;
    profile->time_s += time_s_of(tally);
    if (library == end || !tally->count || !blas_call_is_valid(&tally->call)) {
        profile->other_count += (double)tally->count;
        profile->other_time_s += time_s_of(tally);
        return true;
    }
    struct profile_row row = {.call = tally->call,
                              .library = library,
                              .is_served = !(tally->source & RECORD_PASSED_ON),
                              .count = (double)tally->count,
                              .time_s = time_s_of(tally),
                              .threads = tally->threads,
                              .team_limit = tally->team_limit};
    for (int i = 0; i < BLAS_OPERANDS; i++) {
        struct blas_operand shape = blas_operand(&tally->call, i);
        double bytes = (double)shape.lines * fabs((double)shape.stride) *
                       (double)blas_type_bytes(tally->call.type);
        row.operands[i] = operand_of(tally, i);
        row.reach[i] = (struct address_range){(double)tally->places[i].lowest,
                                              (double)tally->places[i].highest + bytes};
    }
    return array_append(&profile->rows, &profile->row_count, row, error);
}

static int longest_first(const void *a, const void *b)
{
    const struct profile_row *x = a, *y = b;
    return (x->time_s < y->time_s) - (x->time_s > y->time_s);
}

static int by_call(const struct profile_row *x, const struct profile_row *y)
{
    if (x->library != y->library)
        return x->library < y->library ? -1 : 1;
    return x->is_served != y->is_served
               ? x->is_served - y->is_served
               : memcmp(x->call.words, y->call.words, sizeof x->call.words);
}

static int by_call_then_time(const void *a, const void *b)
{
    return by_call(a, b) ? by_call(a, b) : longest_first(a, b);
}

/* A row keeps the conditions of the thread that spent the most time on it. */
static void merge_rows(struct profile *profile)
{
    struct profile_row *rows = profile->rows;
    size_t count = 0;
    qsort(rows, profile->row_count, sizeof *rows, by_call_then_time);
    for (size_t i = 0; i < profile->row_count; i++) {
        if (count > 0 && by_call(&rows[count - 1], &rows[i]) == 0) {
            rows[count - 1].count += rows[i].count;
            rows[count - 1].time_s += rows[i].time_s;
        } else {
            rows[count++] = rows[i];
        }
    }
    qsort(rows, profile->row_count = count, sizeof *rows, longest_first);
}

bool profile_read(struct profile *profile, struct error *error)
{
    struct record_table *table = allocated(malloc(sizeof *table), error);
    size_t table_count = profile->header ? profile->header->table_count : 0;
    const size_t head_bytes = offsetof(struct record_table, tallies);
    bool ok = table != NULL;
    for (size_t i = 0; ok && i < MIN(table_count, RECORD_MAX_TABLES); i++) {
        off_t start = (off_t)(i + 1) * RECORD_PART_BYTES;
        if (pread(profile->fd, table, head_bytes, start) != (ssize_t)head_bytes)
            break;
        ssize_t bytes = pread(profile->fd, table->tallies,
                              MIN(table->tally_count, RECORD_MAX_TALLIES) * sizeof(struct tally),
                              start + (off_t)head_bytes);
        ok = add_tally(profile, &table->others, error);
        for (size_t j = 0; ok && j < (size_t)MAX(bytes, 0) / sizeof(struct tally); j++)
            ok = add_tally(profile, &table->tallies[j], error);
    }
    free(table);
    if (profile->row_count > 0)
        merge_rows(profile);
    return ok;
}

static double all_operand_bytes(const struct profile_row *row)
{
    double bytes = 0;
    for (int i = 0; i < BLAS_OPERANDS; i++)
        bytes += (double)row->operands[i].copies * profile_operand_bytes(&row->call, i);
    return bytes;
}

/* How often the program went through all of a row's operands. */
static double passes(const struct profile_row *row)
{
    return row->count / (double)MAX(row->operands[0].copies, row->operands[1].copies);
}

static int by_start(const void *a, const void *b)
{
    const struct address_range *x = a, *y = b;
    return (x->start > y->start) - (x->start < y->start);
}

/* Calls that come round far less often than this row's belong to an outer loop, or another phase.
 * Operands may overlap, as LAPACK's parts of one matrix do, so they count for no more than the
 * addresses that they reach. */
double profile_working_set_bytes(const struct profile *profile, const struct profile_row *row)
{
    struct address_range *ranges = calloc(profile->row_count, sizeof row->reach);
    double bytes = 0, reached = ranges ? 0 : (double)INFINITY, end = 0;
    size_t count = 0;
    for (const struct profile_row *other = profile->rows;
         other < profile->rows + profile->row_count; other++) {
        if (passes(other) < passes(row) / 2)
            continue;
        bytes += all_operand_bytes(other);
        for (int i = 0; ranges && i < BLAS_OPERANDS; i++)
            ranges[count++] = other->reach[i];
    }
    if (ranges)
        qsort(ranges, count, sizeof *ranges, by_start);
    for (size_t i = 0; i < count; i++) {
        reached += fmax(0, ranges[i].end - fmax(end, ranges[i].start));
        end = fmax(end, ranges[i].end);
    }
    free(ranges);
    return fmin(bytes, reached);
}

void profile_close(struct profile *profile)
{
    if (profile->header)
        munmap(profile->header, RECORD_PART_BYTES);
    if (profile->fd >= 0)
        close(profile->fd);
    free(profile->rows);
}
