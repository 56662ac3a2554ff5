/* Preloaded, it gives the host the name $HOST_NAME, and every file system the type $FILE_SYSTEM.
 * As on NFS, a lock on a folder then keeps out nobody on another host. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

int uname(struct utsname *name)
{
    int result = (int)syscall(SYS_uname, name);
    const char *host = getenv("HOST_NAME");
    if (host)
        snprintf(name->nodename, sizeof name->nodename, "%s", host);
    return result;
}

int statfs(const char *file, struct statfs *buf)
{
    int result = (int)syscall(SYS_statfs, file, buf);
    const char *type = getenv("FILE_SYSTEM");
    if (result == 0 && type)
        buf->f_type = strtol(type, NULL, 0);
    return result;
}

int flock(int fd, int operation)
{
    (void)fd, (void)operation;
    return 0;
}
