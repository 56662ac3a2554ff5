/* Preloaded, it makes a call hang for as long as $HANG_FOLDER has a file of that call's name. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

static void hang(const char *call)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("HANG_FOLDER"), call);
    while (access(path, F_OK) == 0)
        usleep(10000);
}

int accept4(int fd, __SOCKADDR_ARG addr, socklen_t *addr_len, int flags)
{
    hang("accept4");
    return (int)syscall(SYS_accept4, fd, addr.__sockaddr__, addr_len, flags);
}

/* Only a device's thread does this, when it starts a worker in place of one that has died. */
int socketpair(int domain, int type, int protocol, int fds[2])
{
    hang("socketpair");
    return (int)syscall(SYS_socketpair, domain, type, protocol, fds);
}

int fdatasync(int fildes)
{
    hang("fdatasync");
    return (int)syscall(SYS_fdatasync, fildes);
}
