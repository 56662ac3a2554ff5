/* The tightest limits that this process's control groups, version 1 or 2, put on it. */
#pragma once

struct cgroup_limits {
    double memory_bytes; /* It is INFINITY if there is no limit. */
    double cores;        /* The quota of processor time, or INFINITY. */
};

/* `root` is put before /proc and /sys, and is "" except in a test. A file that cannot be read sets
 * no limit. */
struct cgroup_limits cgroup_limits(const char *root);

/* How many of the `available` cores can be kept busy without being throttled: at least one. */
unsigned cgroup_whole_cores(const struct cgroup_limits *limits, unsigned available);
