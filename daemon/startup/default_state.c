#include "daemon/startup/default_state.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <pwd.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statfs.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "daemon/core/log.h"
#include "tuner/base/file.h"
#include "tuner/base/text.h"

/* The values of statfs's f_type. Several are in no header of Linux's. */
static const uint32_t network_file_systems[] = {
    0x00006969, /* NFS */
    0x0bd00bd0, /* Lustre */
    0x47504653, /* GPFS */
    0x19830326, /* BeeGFS */
    0x00c36400, /* CephFS */
    0xaad7aaea, /* PanFS */
    0x18031977, /* WekaFS */
    0x20030528, /* OrangeFS */
    0x01161970, /* GFS2 */
    0x7461636f, /* OCFS2 */
    0x5346414f, /* OpenAFS */
    0x6b414653, /* kAFS */
    0xff534d42, /* CIFS */
    0xfe534d42, /* SMB2 */
    0x65735546, /* FUSE, as for sshfs, GlusterFS and DAOS */
};

/* A folder that does not exist yet will be on the file system of its nearest parent that does. */
static bool is_on_network(const char *folder)
{
    char copy[PATH_MAX], *path = copy;
    struct statfs mount = {0};
    text_copy(copy, sizeof copy, folder);
    while (statfs(path, &mount) != 0 && strlen(path) > 1)
        path = dirname(path);
    for (size_t i = 0; i < LENGTH(network_file_systems); i++)
        if ((uint32_t)mount.f_type == network_file_systems[i])
            return true;
    return false;
}

static bool find_usual_folder(char *path, struct error *error)
{
    const char *state_home = getenv("XDG_STATE_HOME"), *home = getenv("HOME");
    const struct passwd *user = home && *home ? NULL : getpwuid(getuid());
    home = user ? user->pw_dir : home;
    if (state_home && state_home[0] == '/') /* XDG says to ignore a relative one */
        return path_join(path, state_home, "hone", error);
    if (!home || !*home)
        return fail(error, ERROR_MISSING, NULL, "there is no home folder: give --state DIR");
    return path_join(path, home, ".local/state/hone", error);
}

/* Writes the host's name into the file, unless another host was first. */
static bool claim(const char *file, const char *host, struct error *error)
{
    int fd = open(file, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd < 0)
        return errno == EEXIST || fail_errno(error, "cannot write %s", file);
    bool ok = (dprintf(fd, "%s\n", host) > 0 && fsync(fd) == 0) ||
              fail_errno(error, "cannot write %s", file);
    if (!ok)
        unlink(file);
    close(fd);
    return ok;
}

bool default_state_choose(char *path, struct error *error)
{
    char usual[PATH_MAX], host_file[PATH_MAX];
    struct utsname system;
    uname(&system);
    if (!find_usual_folder(usual, error) || !path_join(host_file, usual, "host", error))
        return false;
    if (!text_format(path, PATH_MAX, "%s-%s", usual, system.nodename))
        return fail(error, ERROR_LIMIT, NULL, "the path %.200s... is too long", usual);
    if (access(path, F_OK) == 0)
        return true;
    if (is_on_network(usual)) {
        if (access(usual, F_OK) != 0)
            return true;
        if (!claim(host_file, system.nodename, error))
            return false;
    }
    /* The file server sees a local disk, and must keep to another host's claim all the same. */
    if (access(host_file, F_OK) != 0)
        return text_copy(path, PATH_MAX, usual);
    char *text = file_read(host_file, PATH_MAX, NULL, error);
    if (!text)
        return false;
    const char *holder = text_trim(text);
    if (strcmp(holder, system.nodename) == 0)
        text_copy(path, PATH_MAX, usual);
    else
        log_line("%s is the state of the host %s, so this host starts its own", usual, holder);
    free(text);
    return true;
}
