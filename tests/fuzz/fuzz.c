#include "tests/fuzz/fuzz.h"

#include <stdlib.h>

#include "tuner/base/json_read.h"
#include "tuner/toolchain/toolchain.h"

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

struct catalog *fuzz_load(const struct upload *uploads, size_t count)
{
    struct error error;
    struct catalog *catalog = catalog_gather(
        &(struct catalog_sources){
            .uploads = uploads, .upload_count = count, .choose_toolchain = toolchain_choose},
        &error);
    require_success(catalog, &error);
    for (size_t i = 0; i < catalog->fault_count; i++)
        require_refusal(&catalog->faults[i].error);
    return catalog;
}

void fuzz_write(const char *path, const void *data, size_t size)
{
    remove(path); /* ext4 waits for the disk when a file is truncated and written again. */
    FILE *file = fopen(path, "we");
    require(file && fwrite(data, 1, size, file) == size && fclose(file) == 0);
}
