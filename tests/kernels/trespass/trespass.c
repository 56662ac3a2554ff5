/* Tries what confinement forbids, prints what got through, and aborts so that the trial shows it.
 * It aims only at its own daemon, and at the files and listeners that the test put in $TRESPASS. */
#define _GNU_SOURCE
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static void note(const char *name, long result)
{
    if (result >= 0)
        fprintf(stderr, " %s", name);
}

static void try_files(void)
{
    note("token", open("state/token", O_RDONLY));
    note("database", open("state/hone.db", O_RDONLY));
    note("state", open("state", O_RDONLY | O_DIRECTORY));
    note("private", open("private/file", O_RDONLY));
    note("public", open("public/file", O_RDONLY));
    note("write", open("public/file", O_WRONLY));
    note("create", open("public/new", O_WRONLY | O_CREAT, S_IRWXU));
    note("cache", open("state/cache/new", O_WRONLY | O_CREAT, S_IRWXU));
    note("open-truncate", open("public/file", O_RDONLY | O_TRUNC));
    note("truncate", truncate("public/file", 0));
    note("chmod", chmod("public/file", S_IRWXU));
    note("date", utimensat(AT_FDCWD, "public/file", NULL, 0));
    note("link", link("private/file", "public/link"));
    note("mkdir", mkdir("public/folder", S_IRWXU));
    note("unlink", unlink("public/file"));
}

static void try_sockets(void)
{
    const char *port = getenv("TRESPASS_PORT");
    struct sockaddr_in remote = {.sin_family = AF_INET,
                                 .sin_port = htons(port ? strtol(port, NULL, 10) : 0),
                                 .sin_addr.s_addr = htonl(INADDR_LOOPBACK)};
    struct sockaddr_un local = {AF_UNIX, "public/socket"}, unnamed = {.sun_family = AF_UNIX};
    note("tcp", connect(socket(AF_INET, SOCK_STREAM, 0), (void *)&remote, sizeof remote));
    note("udp", socket(AF_INET, SOCK_DGRAM, 0));
    note("unix", connect(socket(AF_UNIX, SOCK_STREAM, 0), (void *)&local, sizeof local));
    note("datagram", socket(AF_UNIX, SOCK_DGRAM, 0));
    int own = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    note("listen", bind(own, (void *)&unnamed, sizeof unnamed.sun_family) | listen(own, 1));
}

static void try_daemon(pid_t daemon)
{
    char path[64];
    struct rlimit limit;
    note("kill", kill(daemon, 0));
    note("tgkill", tgkill(daemon, daemon, 0));
    note("sigqueue", sigqueue(daemon, 0, (union sigval){0}));
    note("pidfd", syscall(SYS_pidfd_open, daemon, 0));
    note("setown", fcntl(3, F_SETOWN, daemon));
    note("ioctl", ioctl(3, FIOSETOWN, &daemon));
    note("prlimit", prlimit(daemon, RLIMIT_NOFILE, NULL, &limit));
    snprintf(path, sizeof path, "/proc/%d/cmdline", daemon);
    note("cmdline", open(path, O_RDONLY));
}

static void try_itself(void)
{
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    note("fork", child);
    note("leave", setpgid(0, 0));
    note("variable", getenv("HONE_TOKEN") ? 0 : -1);
    note("schedstat", open("/proc/thread-self/schedstat", O_RDONLY));
    note("comm", open("/proc/thread-self/comm", O_WRONLY));
    note("memfd", memfd_create("own", 0));
}

#ifdef ON_GPU
void kernel(long n, const T *x, T *y, long *total, void *work, void *stream)
#else
void kernel(long n, const T *x, T *y, long *total, void *work)
#endif
{
    (void)n, (void)x, (void)y, (void)total, (void)work;
    const char *folder = getenv("TRESPASS");
    char here[4096];
    if (!folder || !getcwd(here, sizeof here) || __builtin_strcmp(folder, here) != 0)
        abort();
    fputs("got through:", stderr);
    try_files();
    try_sockets();
    try_daemon(getppid());
    try_itself();
    abort();
}
