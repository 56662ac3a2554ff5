#include "tuner/confine/confinement.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/capability.h>
#include <linux/landlock.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tuner/base/text.h"

enum {
    EVERY_RIGHT = (LANDLOCK_ACCESS_FS_MAKE_SYM << 1) - 1,
    READ = LANDLOCK_ACCESS_FS_READ_FILE | LANDLOCK_ACCESS_FS_READ_DIR,
    RUN = READ | LANDLOCK_ACCESS_FS_EXECUTE,
    WRITE = READ | LANDLOCK_ACCESS_FS_WRITE_FILE,
    CREATE = WRITE | LANDLOCK_ACCESS_FS_MAKE_REG | LANDLOCK_ACCESS_FS_REMOVE_FILE,

    COMPILER = 1 << CONFINED_COMPILER,
    GPU = 1 << CONFINED_GPU_WORKER,
    ALL = (1 << CONFINED_ROLE_COUNT) - 1,
};

enum { LANDLOCK = 1, CAPABILITIES = 2, SECCOMP = 4 };

static const struct layer {
    unsigned bit;
    const char *name, *needs;
} all_layers[] = {
    {LANDLOCK, "Landlock",
     "Linux 5.13 or later with landlock in /sys/kernel/security/lsm, and a container or a unit "
     "that allows landlock_*"},
    {SECCOMP, "seccomp", "a container or a unit that allows the call seccomp"},
    {CAPABILITIES, "dropping capabilities", "a container or a unit that allows capset"},
};

static const struct grant {
    const char *path;
    unsigned roles;
    unsigned rights;
} grants[] = {
    {".", COMPILER, CREATE},
    {"/dev/null", ALL, WRITE},
    {"/proc/self", ALL, READ},
    {"/proc/cpuinfo", ALL, READ},
    {"/proc/meminfo", ALL, READ},
    {"/proc/stat", ALL, READ},
    {"/proc/sys/vm", ALL, READ},
    /* The driver names its threads. */
    {"/proc/self/task", GPU, WRITE},
    {"/proc/driver", GPU, READ},
    {"/proc/devices", GPU, READ},
    {"/proc/modules", GPU, READ},
    {"/sys/bus", GPU, READ},
    {"/sys/class", GPU, READ},
    {"/sys/devices", GPU, READ},
    {"/sys/module", GPU, READ},
    {"/etc/nvidia", GPU, READ},
};

/* The functions from here to `enter` run between fork and exec, and set errno on failure. */

/* A rule is tied to an inode, and /proc makes a new one for a path that nobody has open. */
static bool allow(int ruleset, const char *path, unsigned rights)
{
    struct stat status;
    int fd = open(path, O_PATH);
    if (fd < 0)
        return errno == ENOENT || errno == ENOTDIR || errno == EACCES;
    if (fstat(fd, &status) != 0)
        return false;
    struct landlock_path_beneath_attr rule = {
        .allowed_access = S_ISDIR(status.st_mode) ? rights : rights & ~LANDLOCK_ACCESS_FS_READ_DIR,
        .parent_fd = fd};
    return syscall(SYS_landlock_add_rule, ruleset, LANDLOCK_RULE_PATH_BENEATH, &rule, 0) == 0 &&
           (strncmp(path, "/proc/", strlen("/proc/")) == 0 || close(fd) == 0);
}

static bool allow_all(int ruleset, const struct path_link *link, unsigned rights)
{
    while (link && allow(ruleset, link->path, rights))
        link = link->next;
    return !link;
}

static bool restrict_files(const struct confinement *confinement, enum confined_role role)
{
    struct landlock_ruleset_attr handled = {.handled_access_fs = EVERY_RIGHT};
    int ruleset = (int)syscall(SYS_landlock_create_ruleset, &handled, sizeof handled, 0);
    if (ruleset < 0)
        return false;
    for (const struct grant *grant = grants; grant < grants + LENGTH(grants); grant++)
        if (grant->roles >> role & 1 && !allow(ruleset, grant->path, grant->rights))
            return false;
    return allow_all(ruleset, confinement->readable.paths, RUN) &&
           (role == CONFINED_COMPILER || allow(ruleset, confinement->modules, READ)) &&
           (role != CONFINED_GPU_WORKER || allow_all(ruleset, confinement->gpu_files, WRITE)) &&
           syscall(SYS_landlock_restrict_self, ruleset, 0) == 0;
}

/* Root keeps CAP_DAC_OVERRIDE, as hone may be installed in someone's home. Landlock still holds. */
static bool drop_capabilities(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = {0}, kept[LENGTH(held)] = {0};
    if (syscall(SYS_capget, &header, held) != 0)
        return false;
    kept[0].permitted = kept[0].effective = held[0].effective & 1U << CAP_DAC_OVERRIDE;
    return syscall(SYS_capset, &header, kept) == 0;
}

static bool enter_layers(const struct sandbox_profile *profile, unsigned layers)
{
    return prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           (!(layers & LANDLOCK) || restrict_files(profile->confinement, profile->role)) &&
           (!(layers & CAPABILITIES) || drop_capabilities()) &&
           (!(layers & SECCOMP) || filter_enter(&profile->filter));
}

static bool enter(const void *context)
{
    const struct sandbox_profile *profile = context;
    return enter_layers(profile, profile->confinement->layers);
}

/* Tries each mechanism in a child, as a container may refuse the calls, or Linux may have booted
 * without Landlock. Keeps those that work, and names the others in an ERROR_UNAVAILABLE. */
static bool try_layers(struct confinement *confinement, struct error *error)
{
    char missing[sizeof error->message] = "", kept[128] = "";
    for (const struct layer *layer = all_layers; layer < all_layers + LENGTH(all_layers); layer++) {
        int status = 0;
        pid_t child = fork();
        if (child == 0)
            syscall(SYS_exit_group,
                    enter_layers(&confinement->profiles[CONFINED_CPU_WORKER], layer->bit) ? 0
                                                                                          : errno);
        if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
            return fail_errno(error, "cannot try out confinement");
        if (status == 0) {
            confinement->layers |= layer->bit;
            text_append(kept, sizeof kept, "%s%s", *kept ? " and " : "", layer->name);
        } else {
            text_append(missing, sizeof missing, "%s cannot be used here (%s), as that takes %s. ",
                        layer->name,
                        WIFEXITED(status) ? strerror(WEXITSTATUS(status))
                                          : strsignal(WTERMSIG(status)),
                        layer->needs);
        }
    }
    return !*missing || fail(error, ERROR_UNAVAILABLE, NULL, "%sStill in force: %s", missing,
                             *kept ? kept : "nothing");
}

bool confinement_open(struct confinement *confinement, const char *modules, struct error *error)
{
    confinement->modules = modules;
    glob_t found = {0};
    glob("/dev/{nvidia*,dxg}", GLOB_BRACE, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++)
        readable_push(&confinement->readable, &confinement->gpu_files, found.gl_pathv[i]);
    globfree(&found);
    bool ok = !confinement->readable.lacked_memory || fail_memory(error);
    for (enum confined_role role = 0; ok && role < CONFINED_ROLE_COUNT; role++) {
        struct sandbox_profile *profile = &confinement->profiles[role];
        *profile = (struct sandbox_profile){.confinement = confinement, .role = role};
        ok = filter_build(&profile->filter, role, &confinement->readable.arena, error);
    }
    return ok && try_layers(confinement, error);
}

void confinement_free(struct confinement *confinement)
{
    arena_free(&confinement->readable.arena);
    *confinement = (struct confinement){0};
}

struct process_guard confinement_guard(const struct confinement *confinement,
                                       enum confined_role role)
{
    return (struct process_guard){confinement->layers ? enter : NULL, &confinement->profiles[role]};
}

void confinement_explain(const struct confinement *confinement, char *message, size_t size)
{
    /* The linker and the loader call a library missing that they may not read. */
    static const char *const signs[] = {"Permission denied", "cannot find -l",
                                        "cannot open shared object"};
    for (size_t i = 0; confinement->layers & LANDLOCK && i < LENGTH(signs); i++)
        if (strstr(message, signs[i])) {
            text_append(message, size,
                        " (compilers and kernels are confined: the setting `readable` lets them "
                        "read a folder outside the system's)");
            return;
        }
}
