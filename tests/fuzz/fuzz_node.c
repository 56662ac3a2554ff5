/* This is apart from fuzz.c, so that a target of the command's code links none of the daemon's. */
#include <sodium.h>

#include "daemon/startup/node_open.h"
#include "tests/fuzz/fuzz.h"

struct node *fuzz_node(void)
{
    static struct settings settings;
    static struct node *node;
    if (node)
        return node;
    /* Built by clang, the worker has LLVM's OpenMP runtime, which must write in /dev/shm. */
    char *const argv[] = {"honed",      "--listen",  "127.0.0.1:0", "--state",
                          "state",      "--kernels", TEST_KERNELS,  "--kernels",
                          FUZZ_KERNELS, "--confine", "off",         NULL};
    struct error error;
    require(sodium_init() >= 0);
    require_success(settings_read(&settings, argv, &error) && (node = node_open(&settings, &error)),
                    &error);
    return node;
}

const struct catalog *fuzz_catalog(void)
{
    return fuzz_node()->catalog_slot->newest;
}
