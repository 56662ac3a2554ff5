/* Where a program's BLAS time went: the record that it writes, and the sums over all its threads
 * and processes. */
#pragma once

#include "clients/blas/replay.h"
#include "tuner/base/error.h"

/* All the equal calls that were served, or all that were passed on. */
struct profile_row {
    struct blas_call call;
    const struct recorded_library *library;
    bool is_served;
    double count, time_s;
    int threads, team_limit; /* see struct tally */
    struct replayed_operand operands[BLAS_OPERANDS];
    struct address_range {
        double start, end;
    } reach[BLAS_OPERANDS]; /* of all the copies of each operand */
};

struct profile {
    int fd;
    char variable[96]; /* tells the program where the record is */
    struct record_header *header;
    struct profile_row *rows; /* the longest time first */
    size_t row_count;
    double count, time_s;             /* of all calls */
    double other_count, other_time_s; /* of those that are in no row */
};

/* Call profile_close even if this fails. */
bool profile_open(struct profile *profile, struct error *error);

/* Reads the record, once the program has ended. */
bool profile_read(struct profile *profile, struct error *error);

/* The bytes that the program's BLAS calls read and write between two of this row's calls on the
 * same operands. It is an estimate, which leaves out what the rest of the program touches. */
double profile_working_set_bytes(const struct profile *profile, const struct profile_row *row);

double profile_operand_bytes(const struct blas_call *call, int index);

void profile_close(struct profile *profile);
