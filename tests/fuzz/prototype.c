/* The input is the "call" of an uploaded op. One that loads is taken as far as its buffers' sizes,
 * and the glue that calls its function in each of the CPU's languages. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tuner/base/json_write.h"
#include "tuner/catalog/prototype.h"
#include "tuner/toolchain/toolchain.h"

static const char *const sources[] = {"k.c", "k.cpp", "k.f90"};

static char *print_op(const char *call)
{
    cJSON *op = cJSON_CreateObject();
    json_put_string(op, "name", "blur");
    json_put_string(op, "call", call);
    json_put_string(op, "general", "a");
    json_put_object(op, "files");
    struct error error;
    char *text = json_print(op, &error);
    require_success(text, &error);
    return text;
}

static void use_op(const struct catalog *catalog)
{
    const struct op *op = catalog->ops[0];
    require(prototype_is_entry(op->entry) && op->arg_count > 0);
    struct problem problem = problem_of(op, (enum type)__builtin_ctz(op->dtypes));
    for (size_t i = 0; i < op->dim_count; i++)
        problem.dims[i] = 12;
    struct error error;
    struct layout layout;
    if (!problem_complete(&problem, &error) || !problem_layout(&problem, false, &layout, &error)) {
        require_refusal(&error);
        return;
    }
    for (size_t i = 0; i < catalog->kernel_count; i++) {
        char *glue =
            toolchain_text(&(struct candidate){.kernel = catalog->kernels[i]}, &problem, &error);
        if (!glue)
            require_refusal(&error);
        free(glue);
    }
}

/* Returns how many of the kernels loaded. */
static size_t try_call(const char *call)
{
    char kernels[LENGTH(sources)][256];
    struct upload uploads[1 + LENGTH(sources)] = {{ENTRY_OP, "blur", print_op(call)}};
    for (size_t i = 0; i < LENGTH(sources); i++) {
        uploads[i + 1] = (struct upload){ENTRY_KERNEL, {(char)('a' + i)}, kernels[i]};
        text_format(kernels[i], sizeof *kernels,
                    "{\"name\": \"%s\", \"op\": \"blur\", \"entry\": \"blur\", \"source\": \"%s\", "
                    "\"files\": {\"%s\": \"subroutine blur\"}}",
                    uploads[i + 1].name, sources[i], sources[i]);
    }
    struct catalog *catalog = fuzz_load(uploads, LENGTH(uploads));
    if (catalog->op_count > 0)
        use_op(catalog);
    size_t loaded = catalog->kernel_count;
    catalog_free(catalog);
    free(uploads[0].text);
    return loaded;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* libFuzzer begins with an empty input. This shows that the manifests here still load. */
    require(size > 0 || try_call("void blur(int n, float x[n])") == LENGTH(sources));
    char *call = fuzz_text(data, size);
    try_call(call);
    free(call);
    return 0;
}
