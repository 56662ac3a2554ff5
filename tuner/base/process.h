/* Child processes. Each leads a process group of its own, inherits only the files that it is given,
 * and is killed when the thread that started it ends. Its whole group dies with our process. */
#pragma once

#include <stddef.h>
#include <sys/types.h>

#include "tuner/base/error.h"

/* The descriptor on which a child finds its channel. */
enum { PROCESS_CHANNEL_FD = 3 };

/* A child calls this just before exec, so it may take no lock and allocate nothing. It sets errno
 * on failure. */
struct process_guard {
    bool (*enter)(const void *context); /* NULL for none */
    const void *context;
};

struct process_options {
    const char *const *argv; /* ends with NULL; the program is looked up in PATH */
    /* It gets the listed part of our environment, with these changes: see environment.h. */
    const char *const *environment;
    bool inherits_environment; /* gives it all of ours, which suits only our own daemon */
    const char *folder;        /* to run in; NULL for ours */
    int channel_fd;            /* 0 for none */
    size_t memory_bytes;       /* a limit on the address space; 0 for none */
    size_t file_bytes;         /* a limit on its output and on each file that it writes */
    unsigned cpu_s;            /* a limit on the processor time of each process; 0 for none */
    struct process_guard guard;
};

/* A zeroed one is not running. */
struct process {
    pid_t pid;
    int output_fd;    /* a file in memory, with its standard output and error */
    int exit_fd;      /* readable once it has exited */
    int kill_pipe[2]; /* a pipe whose closing kills its group */
};

/* Fails, with the cause, on a system where no child could be started. */
bool process_is_supported(struct error *error);

bool process_start(struct process *process, const struct process_options *options,
                   struct error *error);

bool process_has_exited(const struct process *process);

/* Returns its resident memory, or 0 if that cannot be read. */
size_t process_resident_bytes(const struct process *process);

/* These copy the start and the end of what it has printed. */
void process_output_head(const struct process *process, char *text, size_t size);
void process_output_tail(const struct process *process, char *text, size_t size);
void process_output_clear(const struct process *process);

/* Kills what is left of its group, and returns its status as waitpid gives it. */
int process_end(struct process *process);

/* Writes "exited with status 3", or "died of SIGSEGV (Segmentation fault)". */
void process_describe_end(int status, char *text, size_t size);

/* Runs a short command to its end and gives the start of its output. Fails unless it succeeds. */
bool process_capture(const char *const *argv, char *output, size_t size, struct error *error);
