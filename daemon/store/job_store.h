/* Jobs, their trials and their results in the store. A row that is shown to a visitor, with its
 * strings, lasts only for that call. A visitor returns false, with an error, to stop. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "daemon/store/store.h"

enum job_state { JOB_QUEUED, JOB_RUNNING, JOB_DONE, JOB_CANCELLED, JOB_FAILED, JOB_STATE_COUNT };

/* Ends with NULL. */
extern const char *const job_state_names[JOB_STATE_COUNT + 1];

struct job_row {
    int64_t id;
    const char *state;
    const char *request;
    int64_t seed;
    int64_t problems, problems_done, trials;
    const char *error, *created_at, *started_at, *finished_at; /* "" if there is none */
};

struct trial_row {
    int64_t id; /* set by the store; it rises in the order of the trials */
    int64_t job_id, position;
    const char *problem, *device, *kernel, *config, *status;
    double time_us; /* NaN if there is none */
    const char *message;
    double spent_s;
    const char *readings; /* JSON; NULL or empty if there are none */
    /* These are the device's identity, the conditions as JSON, and the source's hash. All are empty
     * in a trial that version 0.1 stored, and the last is empty if the kernel could not run here.
     */
    const char *identity, *conditions, *source;
};

struct result_row {
    int64_t job_id, position;
    bool complete;
    const char *result;
};

typedef bool job_visitor(void *context, const struct job_row *job, struct error *error);
typedef bool trial_visitor(void *context, const struct trial_row *trial, struct error *error);
typedef bool result_visitor(void *context, const struct result_row *result, struct error *error);

/* Takes `request`, `seed` and `problems`, and sets `id`. */
bool store_add_job(struct store *store, struct job_row *job, struct error *error);
bool store_start_job(struct store *store, int64_t id, struct error *error);

/* `message` may be NULL. */
bool store_end_job(struct store *store, int64_t id, enum job_state state, const char *message,
                   struct error *error);

/* `change` is 1 as a turn of the job begins on a device, and -1 as it ends. */
bool store_hold_turn(struct store *store, int64_t id, int change, struct error *error);

/* Is called when honed starts. It counts a crash against each job whose turn never ended, and
 * fails, with the message, the jobs that have now had `most` crashes. */
bool store_count_crashes(struct store *store, int64_t most, const char *message, int64_t *failed,
                         struct error *error);

/* ERROR_NOT_FOUND if there is no such job. `visit` may be NULL. */
bool store_job(struct store *store, int64_t id, job_visitor *visit, void *context,
               struct error *error);

/* Visits the jobs with an id under `before`, newest first. `state` may be NULL. */
bool store_jobs(struct store *store, const char *state, int64_t before, int64_t limit,
                job_visitor *visit, void *context, struct error *error);

/* Finds the last job before this one, among the last thousand, that had the same request. Gives its
 * id if it was cancelled or failed, and else 0. */
bool store_interrupted_twin(struct store *store, int64_t id, int64_t *twin, struct error *error);

bool store_count_jobs(struct store *store, enum job_state state, int64_t *count,
                      struct error *error);

/* Visits the jobs that are queued or running, oldest first. */
bool store_unfinished_jobs(struct store *store, job_visitor *visit, void *context,
                           struct error *error);

/* It replaces the row of the same candidate on the same problem, if there is one. */
bool store_put_trial(struct store *store, const struct trial_row *trial, struct error *error);

/* These visit a job's trials with an id over `after`, in order; or all of those at one position. */
bool store_trials(struct store *store, int64_t job_id, int64_t after, int64_t limit,
                  trial_visitor *visit, void *context, struct error *error);
bool store_trials_at(struct store *store, int64_t job_id, int64_t position, trial_visitor *visit,
                     void *context, struct error *error);

/* Visits the newest `limit` trials of a problem, which is JSON, whatever their job and device. */
bool store_trials_of(struct store *store, const char *problem, int64_t limit, trial_visitor *visit,
                     void *context, struct error *error);

/* Visits each of an op's problems that is among the newest `limit` trials. */
bool store_recent_problems(struct store *store, const char *op, int64_t limit,
                           bool (*visit)(void *context, const char *problem, struct error *error),
                           void *context, struct error *error);

/* Removes a batch of the trials that are older than the newest `kept`, but for those of jobs that
 * have not ended. There may be more to remove unless `removed` is 0. */
bool store_prune_trials(struct store *store, int64_t kept, int64_t *removed, struct error *error);

/* The same for the jobs that have ended, with their results and trials. Winners stay. */
bool store_prune_jobs(struct store *store, int64_t kept, int64_t *removed, struct error *error);

bool store_count_removed_trials(struct store *store, int64_t job_id, int64_t *count,
                                struct error *error);

/* Stores a result together with what `also` writes, or neither. `also` may be NULL. */
bool store_put_result(struct store *store, const struct result_row *result, store_work *also,
                      void *context, struct error *error);

bool store_results(struct store *store, int64_t job_id, result_visitor *visit, void *context,
                   struct error *error);
