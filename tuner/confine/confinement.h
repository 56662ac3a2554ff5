/* The sandbox that compilers and workers enter between fork and exec: Landlock for files, and
 * seccomp for all else. It asks only for Landlock's first version, so it holds alike on every Linux
 * from 5.13 on. It does not change once it is open, so any thread may use it. The rules are in
 * docs/security.md. */
#pragma once

#include "tuner/base/process.h"
#include "tuner/confine/filter.h"
#include "tuner/confine/readable.h"

/* A zeroed one confines nothing. */
struct confinement {
    struct readable readable; /* The owner fills this in before confinement_open. */
    const char *modules;      /* The folder that workers load from. It is borrowed. */
    struct path_link *gpu_files;
    unsigned layers; /* It has a bit for each mechanism that works here. */
    struct sandbox_profile {
        const struct confinement *confinement;
        enum confined_role role;
        struct sock_fprog filter;
    } profiles[CONFINED_ROLE_COUNT];
};

/* It must not move afterwards, and the caller frees it also on failure. Fails with
 * ERROR_UNAVAILABLE if this system lacks one of the mechanisms; the others then still apply. */
bool confinement_open(struct confinement *confinement, const char *modules, struct error *error);
void confinement_free(struct confinement *confinement);

/* Returns the guard for struct process_options. A compiler may write in the folder that it runs
 * in. */
struct process_guard confinement_guard(const struct confinement *confinement,
                                       enum confined_role role);

/* If a confined process's message tells of a file that it could not open, this adds how to allow
 * that file. */
void confinement_explain(const struct confinement *confinement, char *message, size_t size);
