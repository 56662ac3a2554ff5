/* libhone: asks a hone daemon for the fastest way to run a problem. See libhone(3).
 *
 *     struct hone *client = hone_open(NULL);
 *     struct hone_best *best = hone_best(client, "op=gemm&n=1024");
 *     long threads = hone_knob(best, "threads", 1);
 *     hone_best_free(best);
 *     hone_close(client);
 *
 * Every function takes NULL for a client or an answer, so those lines need no checks: without a
 * daemon they give the fallback. None prints, exits, handles a signal or outlasts the time-out.
 * Threads may share a client and its answers. */
#pragma once

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct hone;
struct hone_best;

/* `url` is an http or https URL, or HOST:PORT; NULL takes HONE_URL, or else 127.0.0.1:4663. Nothing
 * is sent yet, and a bad address shows at the first call. NULL only if memory runs out. */
struct hone *hone_open(const char *url);

/* No other thread may be using the client. Its answers stay valid. */
void hone_close(struct hone *client);

/* The longest that one call waits for the daemon: 1000 at first, and at least 1. */
void hone_set_timeout_ms(struct hone *client, long timeout_ms);

/* How long an answer is used without asking again: 60000 at first, and 0 for not at all. Setting it
 * empties the cache. */
void hone_set_cache_ms(struct hone *client, long cache_ms);

/* Why this thread's last failed call on the client failed; "" if none has. The text lasts until the
 * thread's next call on the client. */
const char *hone_error(struct hone *client);

/* `query` is that of GET /best. NULL if there is no winner, or no daemon. If the daemon goes away,
 * the answers that it has given are still given. */
struct hone_best *hone_best(struct hone *client, const char *query);
void hone_best_free(struct hone_best *best);

/* The fallback, if `best` is NULL or has no knob of that name and type. */
long hone_knob(const struct hone_best *best, const char *name, long fallback);
const char *hone_knob_text(const struct hone_best *best, const char *name, const char *fallback);

/* For NULL these give "", 0 and false. A text lasts as long as the answer. */
const char *hone_best_kernel(const struct hone_best *best);
double hone_best_time_us(const struct hone_best *best);
double hone_best_gflops(const struct hone_best *best);
bool hone_best_is_exact(const struct hone_best *best);    /* else it is a nearby shape's winner */
bool hone_best_is_stale(const struct hone_best *best);    /* its source or compiler has changed */
const char *hone_best_json(const struct hone_best *best); /* the daemon's whole reply */

enum hone_state {
    HONE_UNKNOWN, /* the call failed */
    HONE_QUEUED,
    HONE_RUNNING,
    HONE_DONE,
    HONE_CANCELLED,
    HONE_FAILED,
};

/* Starts a job and returns its number without waiting; 0 on failure. `request` is a query such as
 * "op=gemm&n=1024&budget_s=5", or the JSON of POST /bench. */
long hone_tune(struct hone *client, const char *request);

/* Waits up to `wait_ms`, and then up to the time-out, for the job to end; 0 only asks. Once it has
 * ended, hone_best gives what it found. */
enum hone_state hone_wait(struct hone *client, long job, long wait_ms);

/* Gives the job's state afterwards. */
enum hone_state hone_cancel(struct hone *client, long job);

const char *hone_version(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif
