#include "daemon/jobs/scheduler.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <time.h>

#include "daemon/core/log.h"
#include "daemon/jobs/job.h"
#include "daemon/winners/winner_index.h"
#include "tuner/device/dependencies.h"
#include "tuner/runner/device_runner.h"

enum { MAX_CRASH_COUNT = 5 };
static const char too_many_crashes[] =
    "honed died five times while it worked on this job, so it was not resumed";

struct device_queue {
    struct scheduler *scheduler;
    const struct device *device;
    struct device_runner *runner;
    struct queue_entry *queue;
    pthread_t thread;
    bool has_thread;
    bool is_busy;
    _Atomic double active_at_s; /* when the thread last read the clock */
};

struct scheduler {
    const struct node *node;
    job_listener *listener;
    void *context;
    struct janitor *janitor;
    pthread_mutex_t lock; /* It guards all below, and the jobs with their entries. */
    pthread_cond_t changed;
    struct job *jobs;
    size_t job_count; /* This includes jobs that are still being stored. */
    atomic_bool halted;
    struct device_queue queues[MAX_DEVICES];
    size_t device_queue_count;
};

static struct job **link_to(struct scheduler *scheduler, int64_t job_id)
{
    struct job **link = &scheduler->jobs;
    while (*link && (*link)->id != job_id)
        link = &(*link)->next;
    return link;
}

static void end_job(struct scheduler *scheduler, struct job *job)
{
    struct error fault;
    struct job_end *record = job->record;
    record->job_id = job->id;
    record->state = job->end;
    log_line("job %" PRId64 ": %s%s%s", job->id, job_state_names[job->end],
             job->end == JOB_FAILED ? ": " : "", record->error.message);
    job->record = NULL;
    bool stored = janitor_end_job(scheduler->janitor, record, &fault);
    if (!stored)
        log_line("job %" PRId64 ": its end is not stored yet: %s", job->id, fault.message);
    pthread_mutex_lock(&scheduler->lock);
    *link_to(scheduler, job->id) = job->next;
    scheduler->job_count--;
    pthread_mutex_unlock(&scheduler->lock);
    scheduler->listener(scheduler->context, job->id, stored ? NULL : &fault);
    job_free(job);
}

/* The caller has the entry to itself, and does not hold the lock. The job may be freed. */
static void close_queue_entry(struct scheduler *scheduler, struct queue_entry *entry,
                              bool cancelled)
{
    struct job *job = entry->job;
    struct error error;
    if (cancelled && entry->run && !run_abandon(entry->run, &error))
        log_line("job %" PRId64 ": what it had found was not stored: %s", job->id, error.message);
    run_free(entry->run);
    entry->run = NULL;
    pthread_mutex_lock(&scheduler->lock);
    bool was_last = --job->open_entries == 0;
    pthread_mutex_unlock(&scheduler->lock);
    if (was_last)
        end_job(scheduler, job);
}

static enum run_state take_turn(struct device_queue *device_queue, struct queue_entry *entry,
                                struct error *error)
{
    struct job *job = entry->job;
    if (atomic_load(&job->stop))
        return RUN_GOES_ON;
    struct store *store = job->node->store;
    if (!store_hold_turn(store, job->id, 1, error))
        return RUN_FAILED;
    if (!entry->run)
        entry->run = run_begin(job->node, job->catalog, job->id, device_queue->device,
                               job->client ? job->client_runner
                                           : device_runner_interface(device_queue->runner),
                               &job->stop, error);
    enum run_state state = entry->run ? run_take_turn(entry->run, error) : RUN_FAILED;
    return state == RUN_FAILED || store_hold_turn(store, job->id, -1, error) ? state : RUN_FAILED;
}

static void mark_busy(struct device_queue *device_queue)
{
    device_queue->is_busy = true;
    device_queue->active_at_s = clock_monotonic_s();
}

/* The caller holds the lock, which this gives up while it works or waits. */
static void serve_queue_entry(struct device_queue *device_queue, struct queue_entry *entry)
{
    struct scheduler *scheduler = device_queue->scheduler;
    struct error error;
    queue_entry_dequeue(&device_queue->queue, entry);
    mark_busy(device_queue);
    pthread_mutex_unlock(&scheduler->lock);
    enum run_state state = take_turn(device_queue, entry, &error);
    pthread_mutex_lock(&scheduler->lock);
    if (state == RUN_FAILED)
        job_stop(entry->job, JOB_FAILED, &error);
    if (state == RUN_GOES_ON && entry->job->end == JOB_DONE) {
        queue_entry_enqueue(&device_queue->queue, entry);
        return;
    }
    bool is_last = !device_queue->queue && !scheduler->halted;
    pthread_mutex_unlock(&scheduler->lock);
    /* This comes before the job is seen to end, so that its client finds a worker ready. */
    if (is_last)
        device_runner_rest(device_queue->runner);
    close_queue_entry(scheduler, entry, state == RUN_GOES_ON);
    pthread_mutex_lock(&scheduler->lock);
}

/* The caller holds the lock, which this gives up while it works or waits. */
static void await_queue_entry(struct device_queue *device_queue)
{
    struct scheduler *scheduler = device_queue->scheduler;
    int64_t idle_s = scheduler->node->settings->gpu_idle_s;
    bool releases = idle_s > 0 && !device_queue->device->type->is_host;
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec += idle_s;
    while (!scheduler->halted && !queue_entry_due(device_queue->queue)) {
        device_queue->is_busy = false;
        if (!releases) {
            pthread_cond_wait(&scheduler->changed, &scheduler->lock);
        } else if (pthread_cond_clockwait(&scheduler->changed, &scheduler->lock, CLOCK_MONOTONIC,
                                          &until) != 0) {
            releases = false;
            mark_busy(device_queue);
            pthread_mutex_unlock(&scheduler->lock);
            device_runner_release(device_queue->runner);
            log_line("%s: idle, so its context is given up", device_queue->device->name);
            pthread_mutex_lock(&scheduler->lock);
        }
    }
}

static void *serve_device_queue(void *context)
{
    struct device_queue *device_queue = context;
    struct scheduler *scheduler = device_queue->scheduler;
    clock_note_readings(&device_queue->active_at_s);
    pthread_mutex_lock(&scheduler->lock);
    while (!scheduler->halted) {
        struct queue_entry *entry = queue_entry_due(device_queue->queue);
        if (entry)
            serve_queue_entry(device_queue, entry);
        else
            await_queue_entry(device_queue);
    }
    pthread_mutex_unlock(&scheduler->lock);
    return NULL;
}

/* Takes the job over. With no request it goes to the first device, whose run will find out why.
 * So does an empty shard, which that run ends at once. */
static void queue_job(struct scheduler *scheduler, struct job *job,
                      const struct bench_request *request)
{
    request = request && request->count > 0 ? request : NULL;
    pthread_mutex_lock(&scheduler->lock);
    job->next = scheduler->jobs;
    scheduler->jobs = job;
    for (size_t i = 0; i < (request ? request->count : 1); i++) {
        size_t device =
            request ? (size_t)(request->assignments[i].device - scheduler->node->devices->items)
                    : 0;
        if (job->entries[device].job)
            continue;
        job->entries[device].job = job;
        job->open_entries++;
        queue_entry_enqueue(&scheduler->queues[device].queue, &job->entries[device]);
    }
    pthread_cond_broadcast(&scheduler->changed);
    pthread_mutex_unlock(&scheduler->lock);
}

static bool reserve_place(struct scheduler *scheduler, struct error *error)
{
    int64_t limit = scheduler->node->settings->max_queued_jobs;
    pthread_mutex_lock(&scheduler->lock);
    bool ok =
        (!scheduler->halted || fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping")) &&
        ((int64_t)scheduler->job_count < limit ||
         fail(error, ERROR_BUSY, NULL,
              "the limit of %" PRId64 " queued jobs is reached: wait, or cancel some", limit));
    scheduler->job_count += ok;
    pthread_mutex_unlock(&scheduler->lock);
    return ok;
}

bool scheduler_submit(struct scheduler *scheduler, const struct bench_request *request,
                      const char *text, int64_t *job_id, struct error *error)
{
    if (!node_has_disk_space(scheduler->node, error) || !reserve_place(scheduler, error))
        return false;
    struct job_row row = {
        .request = text, .seed = request->seed, .problems = (int64_t)request->count};
    struct job *job = job_create(scheduler->node, request->catalog, error);
    const struct op *client_op = bench_request_client_op(request);
    if (job && client_op && (job->client = client_runner_create(error)))
        job->client_runner =
            client_runner_interface(job->client, request->assignments->device, client_op);
    if (!job || (client_op && !job->client) ||
        !store_add_job(scheduler->node->store, &row, error)) {
        job_free(job);
        pthread_mutex_lock(&scheduler->lock);
        scheduler->job_count--;
        pthread_mutex_unlock(&scheduler->lock);
        return false;
    }
    *job_id = job->id = row.id;
    log_line("job %" PRId64 ": accepted, with %zu problem%s", row.id, request->count,
             request->count == 1 ? "" : "s");
    queue_job(scheduler, job, request);
    return true;
}

static bool resume_job(void *context, const struct job_row *row, struct error *error)
{
    struct scheduler *scheduler = context;
    const struct catalog *catalog = node_hold_catalog(scheduler->node);
    struct job *job = job_create(scheduler->node, catalog, error);
    catalog_free(catalog);
    if (!job)
        return false;
    struct bench_request request;
    struct error ignored;
    bool readable = bench_request_read(&request, scheduler->node, job->catalog, row->request,
                                       strlen(row->request), row->seed, &ignored);
    job->id = row->id;
    scheduler->job_count++;
    log_line("job %" PRId64 ": resumed", row->id);
    if (readable && bench_request_client_op(&request)) /* Its client went with the last daemon. */
        job_stop(job, JOB_CANCELLED, NULL);
    queue_job(scheduler, job, readable ? &request : NULL);
    bench_request_free(&request);
    return true;
}

/* A full disk must not keep honed from starting: /best is still wanted. */
static bool resume_jobs(struct scheduler *scheduler, struct error *error)
{
    struct store *store = scheduler->node->store;
    int64_t failed = 0;
    if (!store_count_crashes(store, MAX_CRASH_COUNT, too_many_crashes, &failed, error))
        log_line("crashes were not counted: %s", error->message);
    else if (failed > 0)
        log_line("%" PRId64 " job%s failed: %s", failed, failed == 1 ? "" : "s", too_many_crashes);
    return store_unfinished_jobs(store, resume_job, scheduler, error);
}

void scheduler_cancel(struct scheduler *scheduler, int64_t job_id)
{
    /* An entry that is waiting for its turn is closed here: another job's play-off may be long. */
    struct queue_entry *waiting[MAX_DEVICES];
    size_t count = 0;
    pthread_mutex_lock(&scheduler->lock);
    struct job *job = *link_to(scheduler, job_id);
    for (size_t i = 0; job && job->open_entries > 0 && i < scheduler->device_queue_count; i++) {
        job_stop(job, JOB_CANCELLED, NULL);
        if (job->entries[i].queued)
            queue_entry_dequeue(&scheduler->queues[i].queue, waiting[count++] = &job->entries[i]);
    }
    pthread_mutex_unlock(&scheduler->lock);
    for (size_t i = 0; i < count; i++)
        close_queue_entry(scheduler, waiting[i], true);
}

bool scheduler_has(struct scheduler *scheduler, int64_t job_id)
{
    pthread_mutex_lock(&scheduler->lock);
    bool has = *link_to(scheduler, job_id) != NULL;
    pthread_mutex_unlock(&scheduler->lock);
    return has;
}

struct client_runner *scheduler_client_runner(struct scheduler *scheduler, int64_t job_id)
{
    pthread_mutex_lock(&scheduler->lock);
    const struct job *job = *link_to(scheduler, job_id);
    struct client_runner *runner = job && job->client ? client_runner_hold(job->client) : NULL;
    pthread_mutex_unlock(&scheduler->lock);
    return runner;
}

const struct device *scheduler_stuck_device(struct scheduler *scheduler, double for_s)
{
    const struct device *stuck = NULL;
    pthread_mutex_lock(&scheduler->lock);
    for (size_t i = 0; i < scheduler->device_queue_count; i++)
        if (scheduler->queues[i].is_busy &&
            clock_monotonic_s() - scheduler->queues[i].active_at_s > for_s)
            stuck = scheduler->queues[i].device;
    pthread_mutex_unlock(&scheduler->lock);
    return stuck;
}

int64_t scheduler_worker_restarts(const struct scheduler *scheduler, size_t device)
{
    return device_runner_restarts(scheduler->queues[device].runner);
}

int scheduler_worker_pid(const struct scheduler *scheduler, size_t device)
{
    return device_runner_pid(scheduler->queues[device].runner);
}

static bool open_queues(struct scheduler *scheduler, struct devices *devices, struct error *error)
{
    while (scheduler->device_queue_count < devices->count) {
        const struct device *device = &devices->items[scheduler->device_queue_count];
        struct device_runner *runner = device_runner_create(device, error);
        if (!runner && device->type->is_host)
            return fail_at(error, "%s", device->name);
        if (!runner) {
            text_append(error->message, sizeof error->message, "; restart honed to try again");
            devices_withdraw(devices, scheduler->device_queue_count, error);
            /* The index points to the devices. No other thread can change the catalog yet. */
            if (!winner_index_load(scheduler->node, scheduler->node->catalog_slot->newest, error))
                return false;
            continue;
        }
        scheduler->queues[scheduler->device_queue_count++] =
            (struct device_queue){.scheduler = scheduler, .device = device, .runner = runner};
        log_line("%s: %s; worker %d", device->name, device->identity, device_runner_pid(runner));
    }
    for (size_t i = 0; i < devices->absent_count; i++)
        log_line("%s: unavailable: %s", devices->absent[i].name, devices->absent[i].why.message);
    return true;
}

struct scheduler *scheduler_create(struct node *node, job_listener *listener, void *context,
                                   struct error *error)
{
    struct scheduler *scheduler = allocated(calloc(1, sizeof *scheduler), error);
    if (!scheduler)
        return NULL;
    *scheduler = (struct scheduler){.node = node,
                                    .listener = listener,
                                    .context = context,
                                    .lock = PTHREAD_MUTEX_INITIALIZER,
                                    .changed = PTHREAD_COND_INITIALIZER};
    bool ok = open_queues(scheduler, node->devices, error) &&
              (scheduler->janitor = janitor_start(node, error)) && resume_jobs(scheduler, error);
    for (size_t i = 0; ok && i < scheduler->device_queue_count; i++) {
        struct device_queue *device_queue = &scheduler->queues[i];
        device_queue->has_thread =
            pthread_create(&device_queue->thread, NULL, serve_device_queue, device_queue) == 0;
        ok = device_queue->has_thread || fail(error, ERROR_SYSTEM, NULL, "cannot start a thread");
    }
    if (ok)
        return scheduler;
    scheduler_halt(scheduler);
    scheduler_free(scheduler);
    return NULL;
}

void scheduler_halt(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    pthread_mutex_lock(&scheduler->lock);
    scheduler->halted = true;
    for (struct job *job = scheduler->jobs; job; job = job->next)
        atomic_store(&job->stop, true);
    dependency_cache_halt(scheduler->node->host->dependencies);
    pthread_cond_broadcast(&scheduler->changed);
    pthread_mutex_unlock(&scheduler->lock);
    for (size_t i = 0; i < scheduler->device_queue_count; i++)
        if (scheduler->queues[i].has_thread)
            pthread_join(scheduler->queues[i].thread, NULL);
}

const atomic_bool *scheduler_halted(const struct scheduler *scheduler)
{
    return &scheduler->halted;
}

void scheduler_free(struct scheduler *scheduler)
{
    if (!scheduler)
        return;
    for (struct job *job; (job = scheduler->jobs); job_free(job))
        scheduler->jobs = job->next;
    for (size_t i = 0; i < scheduler->device_queue_count; i++)
        device_runner_free(scheduler->queues[i].runner);
    janitor_stop(scheduler->janitor);
    free(scheduler);
}
