#include "clients/blas/recorder.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    TIMED_EVERY_NS = 50000, /* of calls, so that the clock takes a five-hundredth of the time */
    LONGEST_GAP = 1024,     /* in calls */
    ADMITTED_EVERY = 64,    /* new small shapes, once a table has been full */
    LEAST_LARGE = 1 << 16,  /* multiply-adds */
};

_Static_assert(sizeof(struct record_header) <= RECORD_PART_BYTES, "the header fits");
_Static_assert(sizeof(struct record_table) <= RECORD_PART_BYTES, "a table fits");

bool recorder_is_on;
static char record_path[64];
static ino_t record_inode;
static struct record_header *_Atomic header;
static struct writer *_Atomic writers;
static pthread_key_t writer_key;
_Thread_local struct writer *recorder_writer;

static void release_writer(void *writer)
{
    recorder_writer = NULL;
    ((struct writer *)writer)->is_taken = false;
}

/* A forked child must not write to its parent's tables. */
static void forget_writers(void)
{
    writers = recorder_writer = NULL;
    pthread_setspecific(writer_key, NULL);
}

static void find_record(void)
{
    char *text = getenv(RECORD_VARIABLE);
    if (!text)
        return;
    record_inode = strtoull(text, &text, 10);
    snprintf(record_path, sizeof record_path, "%s", text + (*text == ':'));
    recorder_is_on = pthread_key_create(&writer_key, release_writer) == 0 &&
                     pthread_atfork(NULL, NULL, forget_writers) == 0;
}

/* The constructors of the program's own libraries run before this one, and may make calls. */
__attribute__((constructor)) static void find_record_once(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_record);
}

/* The file is opened each time, as the program owns the descriptors and may close any of them. */
static void *map_part(size_t part)
{
    struct stat status;
    off_t offset = (off_t)part * RECORD_PART_BYTES;
    bool is_there = stat(record_path, &status) == 0 && status.st_ino == record_inode &&
                    S_ISREG(status.st_mode) && offset + RECORD_PART_BYTES <= status.st_size;
    int fd = is_there ? open(record_path, O_RDWR | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    void *memory = mmap(NULL, RECORD_PART_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, fd, offset);
    close(fd);
    return memory == MAP_FAILED ? NULL : memory;
}

static struct record_header *map_header(void)
{
    if (!header)
        header = map_part(0);
    return header;
}

static void copy_variables(char *list, size_t size)
{
    static const char *const starts[] = {"LD_LIBRARY_PATH=", RECORD_LIBRARY_VARIABLES};
    const char *end = list + size - 1;
    for (char **variable = environ; variable && *variable; variable++)
        for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
            if (strncmp(*variable, starts[i], strlen(starts[i])) == 0 &&
                strlen(*variable) < (size_t)(end - list))
                list = stpcpy(list, *variable) + 1;
}

void recorder_add_library(const struct library *library)
{
    find_record_once();
    for (size_t i = 0; recorder_is_on && map_header() && i < RECORD_MAX_LIBRARIES; i++) {
        struct recorded_library *slot = &header->libraries[i];
        uint64_t there = 0;
        if (atomic_compare_exchange_strong(&slot->id, &there, library->id)) {
            snprintf(slot->path, sizeof slot->path, "%s", library->path);
            snprintf(slot->prefix, sizeof slot->prefix, "%s", library->prefix);
            snprintf(slot->suffix, sizeof slot->suffix, "%s", library->suffix);
            copy_variables(slot->variables, sizeof slot->variables);
        }
        if (there == 0 || there == library->id)
            return;
    }
}

static struct writer *take_writer(void)
{
    int saved_errno = errno;
    struct writer *writer = writers;
    while (writer && atomic_exchange(&writer->is_taken, true))
        writer = writer->next;
    if (!writer && (writer = calloc(1, sizeof *writer))) {
        writer->is_taken = true;
        writer->table = map_header() ? map_part(1 + (size_t)header->table_count++) : NULL;
        while (!atomic_compare_exchange_weak(&writers, &writer->next, writer))
            continue;
    }
    pthread_setspecific(writer_key, writer);
    errno = saved_errno;
    return recorder_writer = writer;
}

static uint32_t tag_of(uint32_t hash)
{
    return hash >> 2 << 16;
}

static struct tally *append(struct writer *writer, const struct tally *tally, uint32_t hash)
{
    struct record_table *table = writer->table;
    uint32_t slot = index_first_slot(hash);
    while (writer->index[slot])
        slot = (slot + 1) % INDEX_SIZE;
    struct tally *added = memmove(&table->tallies[table->tally_count], tally, sizeof *tally);
    writer->index[slot] = tag_of(hash) | ++table->tally_count;
    return added;
}

/* Keeps the tallies with four times the mean count or time, and served ones until a quarter of the
 * table is full. At most a quarter can be kept for each reason, so a program's main loop finds room
 * however many shapes came before it. */
static void drop_cheap_tallies(struct writer *writer)
{
    struct record_table *table = writer->table;
    uint64_t count = 0, time_ns = 0;
    for (size_t i = 0; i < RECORD_MAX_TALLIES; i++) {
        count += table->tallies[i].count;
        time_ns += table->tallies[i].time_ns;
    }
    memset(writer->index, 0, sizeof writer->index);
    writer->has_been_full = true;
    table->tally_count = 0;
    for (struct tally *tally = table->tallies; tally < table->tallies + RECORD_MAX_TALLIES; tally++)
        if ((!(tally->source & RECORD_PASSED_ON) && table->tally_count < RECORD_MAX_TALLIES / 4) ||
            tally->count > 4 * count / RECORD_MAX_TALLIES ||
            tally->time_ns > 4 * time_ns / RECORD_MAX_TALLIES) {
            append(writer, tally, blas_call_hash(&tally->call));
        } else {
            table->others.count += tally->count;
            table->others.covered += tally->covered;
            table->others.time_ns += tally->time_ns;
        }
}

/* A new tally costs as much as a small product. So a program with endless shapes gets few small
 * ones, and a shape that it repeats is still noticed. */
static struct tally *add_tally(struct writer *writer, const struct blas_call *call, uint32_t hash,
                               uint64_t source)
{
    struct record_table *table = writer->table;
    if (!table || !blas_call_is_valid(call))
        return NULL;
    if (writer->has_been_full && source & RECORD_PASSED_ON &&
        (double)call->m * call->n * call->k < LEAST_LARGE &&
        ++writer->new_shapes * 0x9e3779b1U > UINT32_MAX / ADMITTED_EVERY)
        return &table->others;
    if (table->tally_count == RECORD_MAX_TALLIES)
        drop_cheap_tallies(writer);
    return append(writer, &(struct tally){*call, .source = source}, hash);
}

struct tally *recorder_search(const struct blas_call *call, uint64_t source)
{
    struct writer *writer = recorder_writer ? recorder_writer : take_writer();
    uint32_t hash = blas_call_hash(call);
    if (!writer)
        return NULL;
    for (uint32_t slot = index_first_slot(hash), entry; (entry = writer->index[slot]);
         slot = (slot + 1) % INDEX_SIZE) {
        struct tally *tally = &writer->table->tallies[(uint16_t)entry - 1];
        if (entry >> 16 == tag_of(hash) >> 16 && blas_call_equal(&tally->call, call) &&
            tally->source == source)
            return tally;
    }
    return add_tally(writer, call, hash, source);
}

static int64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

static uint64_t scramble(uint64_t value)
{
    value *= 0x9e3779b97f4a7c15;
    return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

int64_t recorder_start(struct tally *tally, const struct library *library, const void *a,
                       const void *b, const void *c)
{
    const void *const operands[BLAS_OPERANDS] = {a, b, c};
    int threads = library_threads(library), team_limit = library_team_limit(library, threads);
    if (tally->votes == 0) { /* This is Boyer and Moore's majority vote. */
        tally->threads = threads;
        tally->team_limit = team_limit;
    }
    tally->votes += tally->threads == threads && tally->team_limit == team_limit
                        ? tally->votes < INT32_MAX
                        : -1;
    for (size_t i = 0; i < BLAS_OPERANDS; i++) {
        struct operand_places *places = &tally->places[i];
        uintptr_t address = (uintptr_t)operands[i];
        places->lowest = places->seen ? MIN(places->lowest, address) : address;
        places->highest = MAX(places->highest, address);
        places->seen |= UINT64_C(1) << (scramble(address) >> 58);
    }
    return now_ns();
}

void recorder_stop(struct tally *tally, int64_t started_ns)
{
    int64_t stopped_ns = now_ns(), clock_ns = now_ns() - stopped_ns;
    uint64_t time_ns = (uint64_t)MAX(1, stopped_ns - started_ns - clock_ns);
    tally->time_ns += time_ns * (tally->count - tally->covered);
    tally->covered = tally->count;
    /* The gap varies, so that it cannot keep in step with a loop of the program's. */
    uint64_t mean_gap =
        MIN(MIN(TIMED_EVERY_NS * tally->count / tally->time_ns, LONGEST_GAP), 8 * tally->count);
    tally->next_timed = tally->count + 1 + (scramble(tally->count) >> 32) % (2 * mean_gap + 1);
}
