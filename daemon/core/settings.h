/* What an operator can set, by a flag or in a settings file. A flag overrides the file. */
#pragma once

#include <sched.h>
#include <stdint.h>
#include <stdio.h>

#include "tuner/base/arena.h"

enum { MAX_LISTED = 64 };

struct text_list {
    const char *items[MAX_LISTED + 1]; /* ends with NULL */
    size_t count;
};

struct number_set {
    bool is_all;
    cpu_set_t members; /* unless it is all */
};

struct settings {
    const char *listen;
    const char *state; /* NULL for the default */
    struct text_list kernels;
    struct number_set cpus, gpus;
    const char *cc;
    const char *tls_certificate, *tls_key; /* both or neither */
    struct text_list public_names;
    bool all_local_users;
    const char *upstream, *upstream_token_file, *upstream_cacert; /* each may be NULL */
    int64_t upstream_wait_ms, upstream_interval_s;
    bool confine, trust_uploads;
    struct text_list readable;
    int64_t max_body_bytes;
    int64_t max_import_bytes;
    int64_t max_problems;
    int64_t max_queued_jobs;
    int64_t max_waiting_clients;
    int64_t max_exhaustive_configs;
    int64_t compile_timeout_s;
    int64_t compile_memory_bytes;
    int64_t kernel_memory_bytes;
    int64_t max_cache_bytes;
    int64_t max_data_bytes;
    int64_t max_stored_trials;
    int64_t max_stored_jobs;
    int64_t min_free_disk_bytes;
    int64_t gpu_idle_s; /* 0 to keep contexts for ever */

    const char *backup, *restore; /* at most one; with either, nothing is served */
    bool wants_help, wants_version;
    struct arena arena;
};

/* The caller frees the settings, also on failure. */
bool settings_read(struct settings *settings, char *const *argv, struct error *error);
void settings_free(struct settings *settings);

void settings_print_help(FILE *out);
