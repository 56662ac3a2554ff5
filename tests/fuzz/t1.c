/* The input is a T1 file, beside two empty sources. What the command makes of it must be JSON, and
 * is then loaded as the daemon would load the uploads. */
#include "clients/cli/tune/t1.h"

#include <stdlib.h>
#include <unistd.h>

#include "tests/fuzz/fuzz.h"
#include "tuner/base/json_write.h"

/* Takes the body over, and gives it an empty file in place of any source that it names. */
static char *print_upload(struct upload_body *upload, const char *name)
{
    const char *source = cJSON_GetStringValue(json_member(upload->body, "source"));
    struct error error;
    json_put_string(upload->body, "name", name);
    cJSON *files = json_put_object(upload->body, "files");
    if (source) {
        cJSON *launch = cJSON_GetArrayItem(json_member(upload->body, "launches"), 0);
        json_put_string(launch ? launch : upload->body, "entry", "blur");
        json_put_string(upload->body, "op", "blur");
        json_put(files, source, cJSON_CreateString(""));
    }
    char *text = json_print(upload->body, &error);
    upload->body = NULL;
    require_success(text, &error);
    require_json(text);
    return text;
}

/* Returns whether the kernel loaded. */
static bool load(struct translation *translation)
{
    struct upload uploads[] = {{ENTRY_OP, "blur", print_upload(&translation->op, "blur")},
                               {ENTRY_KERNEL, "mine", print_upload(translation->kernels, "mine")}};
    struct catalog *catalog = fuzz_load(uploads, LENGTH(uploads));
    bool has_kernel = catalog->kernel_count > 0;
    catalog_free(catalog);
    for (size_t i = 0; i < LENGTH(uploads); i++)
        free(uploads[i].text);
    return has_kernel;
}

static bool try_file(const void *data, size_t size)
{
    struct translation translation = {0};
    struct error error = {0};
    cJSON *request = cJSON_CreateObject();
    fuzz_write("input.json", data, size);
    require_success(translation_start(&translation, &error), &error);
    bool is_read = t1_read(&translation, "input.json", request, &error);
    require(is_read || *error.message);
    bool is_loaded = is_read && load(&translation);
    char *text = json_print(request, &error);
    require_success(text, &error);
    require_json(text);
    free(text);
    translation_free(&translation);
    return is_loaded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char good[] = "{\"KernelSpecification\": {\"Language\": \"C\", \"KernelName\": "
                               "\"f\", \"KernelFile\": \"k.c\","
                               "\"Arguments\": [{\"Type\": \"float\", \"Size\": 4}]}}";
    if (access("k.cu", F_OK) != 0) {
        fuzz_write("k.c", "", 0);
        fuzz_write("k.cu", "", 0);
    }
    /* libFuzzer begins with an empty input. This shows that a good file still gets to the end. */
    require(size > 0 || try_file(good, strlen(good)));
    try_file(data, size);
    return 0;
}
