#include "tuner/confine/filter.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tuner/base/text.h"

enum {
    COMPILER = 1 << CONFINED_COMPILER,
    GPU = 1 << CONFINED_GPU_WORKER,
    WORKERS = 1 << CONFINED_CPU_WORKER | GPU,
    ALL = COMPILER | WORKERS,

    /* This stands for the pid of a process that is yet to be forked. No real one is as large. */
    OWN_PID = 0x7e57ab1e,
    APART = CLONE_NEWUSER | CLONE_NEWNS | CLONE_NEWPID | CLONE_NEWNET | CLONE_PARENT,
    SOCKET_KIND = 0xf,
    IOCTL_KIND = 0xff00,
};

/* Calls are allowed if these bits of the argument have this value. A call that this architecture
 * does not have is passed over. */
static const struct rule {
    unsigned roles;
    const char *calls;
    struct condition {
        unsigned argument;
        uint32_t mask, value;
    } when[2];
} rules[] = {
    {ALL, .calls = "brk mmap munmap mremap mprotect madvise msync mincore mlock munlock membarrier "
                   "mbind get_mempolicy set_mempolicy memfd_create"},
    {ALL, .calls =
              "read readv pread64 preadv write writev pwrite64 pwritev lseek close close_range "
              "dup dup2 dup3 pipe pipe2 eventfd2 ftruncate fsync fdatasync fadvise64 poll ppoll "
              "select pselect6"},
    {ALL, .calls = "stat lstat fstat newfstatat statx statfs fstatfs access faccessat faccessat2 "
                   "readlink readlinkat getdents64 getcwd umask"},
    {ALL, .calls = "execve exit exit_group arch_prctl prctl set_tid_address set_robust_list rseq "
                   "futex sched_yield sched_getaffinity sched_getparam sched_getscheduler "
                   "sched_get_priority_min sched_get_priority_max getpriority getcpu"},
    {ALL, .calls =
              "getpid gettid getppid getpgrp getuid geteuid getgid getegid getresuid getresgid "
              "getgroups getrlimit getrusage times uname sysinfo getrandom riscv_hwprobe"},
    {ALL, .calls = "clock_gettime clock_getres gettimeofday time nanosleep clock_nanosleep pause "
                   "alarm setitimer getitimer rt_sigaction rt_sigprocmask rt_sigreturn "
                   "rt_sigsuspend rt_sigtimedwait sigaltstack restart_syscall"},
    {ALL, "kill tgkill", {{0, ~0U, OWN_PID}}},
    {ALL, "prlimit64", {{0, ~0U, 0}}},

    /* Landlock judges the path. But it takes O_RDONLY | O_TRUNC for mere reading, though that
     * empties a file. */
    {ALL, "open", {{1, O_TRUNC, 0}}},
    {ALL, "open", {{1, O_ACCMODE, O_WRONLY}}},
    {ALL, "open", {{1, O_ACCMODE, O_RDWR}}},
    {ALL, "openat", {{2, O_TRUNC, 0}}},
    {ALL, "openat", {{2, O_ACCMODE, O_WRONLY}}},
    {ALL, "openat", {{2, O_ACCMODE, O_RDWR}}},

    /* This allows F_DUPFD to F_SETLKW. The next command, F_SETOWN, could signal any process. */
    {ALL, "fcntl", {{1, ~7U, 0}}},
    {ALL, "fcntl", {{1, ~0U, F_DUPFD_CLOEXEC}}},

    /* With no setsid or setpgid, its children stay in the group that is killed with it. */
    {COMPILER, .calls = "fork vfork wait4 waitid chdir unlink unlinkat rename renameat renameat2"},
    {COMPILER, "clone", {{0, APART, 0}}},

    {WORKERS, .calls = "sendto recvfrom sched_setaffinity"},
    {WORKERS, "clone", {{0, CLONE_THREAD, CLONE_THREAD}}},

    /* cuInit listens on a local socket. Without connect and datagrams it reaches nobody else's. */
    {GPU, "socket socketpair", {{0, ~0U, AF_UNIX}, {1, SOCKET_KIND, SOCK_SEQPACKET}}},
    {GPU, "socket socketpair", {{0, ~0U, AF_UNIX}, {1, SOCKET_KIND, SOCK_STREAM}}},
    {GPU, .calls = "bind listen accept accept4 shutdown getsockname getpeername getsockopt "
                   "setsockopt sendmsg recvmsg epoll_create1 epoll_ctl epoll_wait epoll_pwait "
                   "timerfd_create timerfd_settime sched_setscheduler fallocate capget unlink "
                   "unlinkat mkdir mkdirat"},
    {GPU, "fcntl", {{1, ~0U, F_ADD_SEALS}}},
};

/* The driver's ioctls are not published, so a GPU's worker has all but those of sockets, terminals
 * and file systems. */
static const unsigned char foreign_ioctls[] = {0x89, 'T', 'f', 'X', 'r', 0x94, 0xf5};

/* These two return a negative errno on failure, as libseccomp does. */
static int add_rule(scmp_filter_ctx context, const struct rule *rule)
{
    struct scmp_arg_cmp tests[LENGTH(rule->when)];
    unsigned count = 0;
    for (; count < LENGTH(tests) && rule->when[count].mask; count++)
        tests[count] = SCMP_CMP(rule->when[count].argument, SCMP_CMP_MASKED_EQ,
                                rule->when[count].mask, rule->when[count].value);
    int result = 0;
    for (char *rest = strdupa(rule->calls), *name; result == 0 && (name = strsep(&rest, " "));) {
        int number = seccomp_syscall_resolve_name(name);
        if (number != __NR_SCMP_ERROR)
            result = seccomp_rule_add_array(context, SCMP_ACT_ALLOW, number, count, tests);
    }
    return result;
}

static int add_rules(scmp_filter_ctx context, enum confined_role role)
{
    int result = 0;
    for (const struct rule *rule = rules; result == 0 && rule < rules + LENGTH(rules); rule++)
        if (rule->roles >> role & 1)
            result = add_rule(context, rule);
    if (role != CONFINED_GPU_WORKER)
        return result;
    for (uint32_t kind = 0; result == 0 && kind <= UINT8_MAX; kind++)
        if (!memchr(foreign_ioctls, (int)kind, sizeof foreign_ioctls))
            result = add_rule(context, &(struct rule){GPU, "ioctl", {{1, IOCTL_KIND, kind << 8}}});
    /* The driver looks for optional services, and is used to finding none. */
    return result ? result
                  : seccomp_rule_add(context, SCMP_ACT_ERRNO(ENOENT), SCMP_SYS(connect), 0);
}

bool filter_build(struct sock_fprog *filter, enum confined_role role, struct arena *arena,
                  struct error *error)
{
    scmp_filter_ctx context = allocated(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), error);
    if (!context)
        return false;
    int fd = memfd_create("filter", MFD_CLOEXEC);
    int result = fd < 0 ? -errno : add_rules(context, role);
    errno = -(result ? result : seccomp_export_bpf(context, fd));
    bool ok = errno == 0 || fail_errno(error, "cannot build the seccomp filter");
    if (ok) {
        size_t bytes = (size_t)lseek(fd, 0, SEEK_END);
        filter->len = (unsigned short)(bytes / sizeof *filter->filter);
        ok = (filter->filter = arena_array(arena, 1, bytes, error)) &&
             (pread(fd, filter->filter, bytes, 0) == (ssize_t)bytes ||
              fail_errno(error, "cannot read the seccomp filter"));
    }
    if (fd >= 0)
        close(fd);
    seccomp_release(context);
    return ok;
}

/* Without SPEC_ALLOW, Linux before 5.16 turns off speculative store bypass for the process, and
 * kernels would be timed slower than they run elsewhere. */
bool filter_enter(const struct sock_fprog *filter)
{
    for (struct sock_filter *step = filter->filter; step < filter->filter + filter->len; step++)
        if (step->k == OWN_PID)
            step->k = (uint32_t)getpid();
    return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, filter) ==
           0;
}
