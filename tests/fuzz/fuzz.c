#include "tests/fuzz/fuzz.h"

#include <sodium.h>
#include <stdlib.h>

#include "daemon/startup/node_open.h"

void fuzz_abort(const char *file, int line, const char *what)
{
    fprintf(stderr, "%s:%d: %s\n", file, line, what);
    abort();
}

void require_refusal(const struct error *error)
{
    require_success(error->code != ERROR_SYSTEM && *error->message, error);
}

void require_json(const char *text)
{
    struct error error;
    cJSON *json = json_parse_object(text, strlen(text), "the reply", &error);
    require_success(json, &error);
    cJSON_Delete(json);
}

char *fuzz_text(const uint8_t *data, size_t size)
{
    char *text = calloc(size + 1, 1);
    require(text);
    return memcpy(text, data, size);
}

struct node *fuzz_node(void)
{
    static struct settings settings;
    static struct node *node;
    if (node)
        return node;
    /* Built by clang, the worker has LLVM's OpenMP runtime, which must write in /dev/shm. */
    char *const argv[] = {"honed",     "--listen",   "127.0.0.1:0", "--state", "state",
                          "--kernels", TEST_KERNELS, "--confine",   "off",     NULL};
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
