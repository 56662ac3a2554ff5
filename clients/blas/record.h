/* What a program's BLAS calls leave for `hone run`. The record is a file in memory: a header, and a
 * table for each thread that has made a call. Threads write straight into their own tables, so they
 * share no cache line, and nothing is lost when a process is killed. */
#pragma once

#include <limits.h>
#include <stdatomic.h>

#include "clients/blas/call.h"

/* Its value is "INODE:PATH". The inode shows that the path still leads to the record. */
#define RECORD_VARIABLE "HONE_BLAS_RECORD"

/* The names of the variables that steer a BLAS begin with these. */
#define RECORD_LIBRARY_VARIABLES                                                                   \
    "OPENBLAS_", "GOTO_", "OMP_", "GOMP_", "KMP_", "MKL_", "BLIS_", "FLEXIBLAS"

enum {
    RECORD_PASSED_ON = 1, /* a bit that is set in every library's id */
    RECORD_MAX_LIBRARIES = 32,
    RECORD_MAX_TABLES = 1 << 16,
    RECORD_MAX_TALLIES = 4096,
    RECORD_PART_BYTES = 1 << 20, /* of the header, and of each table */
};

/* A BLAS that the program loaded, with what it takes to load it again in the same way. */
struct recorded_library {
    _Atomic uint64_t id; /* 0 while the slot is free */
    char path[PATH_MAX];
    char prefix[16], suffix[16]; /* of its symbols */
    char variables[8192];        /* those that steer it: each ends with a NUL, as does the list */
};

struct record_header {
    _Atomic uint32_t table_count; /* of those asked for, so it may pass the limit */
    struct recorded_library libraries[RECORD_MAX_LIBRARIES];
};

/* The addresses at which an operand was seen. Each sets one bit of `seen`, chosen by a hash. */
struct operand_places {
    uint64_t seen, lowest, highest;
};

/* Equal calls. Short ones are timed only now and then, and a timed call stands for those since the
 * last. So the time of all of them is `time_ns * count / covered`. */
struct tally {
    struct blas_call call;
    uint64_t source; /* the library's id, less RECORD_PASSED_ON if the calls were served */
    uint64_t count, next_timed;
    uint64_t covered, time_ns;
    /* What the library would use, and the most that a winner may use, in most of the timed calls.
     */
    int32_t threads, team_limit, votes;
    struct operand_places places[BLAS_OPERANDS];
};

struct record_table {
    uint32_t tally_count;
    struct tally others; /* the calls for which there was no room */
    struct tally tallies[RECORD_MAX_TALLIES];
};
