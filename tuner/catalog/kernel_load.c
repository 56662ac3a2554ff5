#include <strings.h>

#include "tuner/catalog/audit.h"
#include "tuner/catalog/knob_entry.h"
#include "tuner/catalog/knob_load.h"
#include "tuner/catalog/prototype.h"
#include "tuner/catalog/source.h"
#include "tuner/confine/flags.h"

static const char *const kernel_keys[] = {
    "name",      "description", "op",          "device",  "source",     "dtypes",
    "knobs",     "default",     "constraints", "runtime", "specialize", "work_bytes",
    "flags",     "link",        "library",     "compete", "macros",     "launches",
    "constants", "files",       "hints",       "let",     "$schema",    "entry",
    "sources",   "version",     "build",       "pack",    NULL};
static const char *const pack_keys[] = {"bytes", "knobs", NULL};
static const char *const client_kernel_keys[] = {
    "name",    "description", "op",    "device",  "dtypes",  "knobs",
    "default", "constraints", "hints", "let",     "library", "compete",
    "version", "build",       "files", "$schema", NULL};
static bool load_launches(const struct manifest *manifest, const cJSON *json,
                          const struct scope *scope, struct kernel *kernel)
{
    if (kernel->op->is_run_by_client)
        return true;
    if (kernel->device == DEVICE_CPU && json_member(json, "launches"))
        return fail(manifest->error, ERROR_INVALID, "launches",
                    "\"launches\" are for a GPU: add \"device\": \"cuda\"");
    char entry[ENTRY_SIZE];
    if (kernel->language == LANGUAGE_CUDA &&
        !(knob_entry_expand(kernel, kernel->entry, entry, manifest->error) &&
          (kernel->entry = arena_text(manifest->arena, entry, manifest->error))))
        return false;
    const char *extension = strrchr(json_member(json, "source")->valuestring, '.');
    if (!json_member(json, "launches") && kernel->language != LANGUAGE_CUDA && extension &&
        strcmp(extension, ".cu") == 0 && source_mentions(kernel->source, "__global__"))
        return fail(manifest->error, ERROR_MISSING, "launches",
                    "a source with __global__ functions needs \"device\": \"cuda\" and "
                    "\"launches\", as in [{\"entry\": \"my_kernel\", \"grid\": "
                    "[\"ceil_div(n, 256)\"], \"block\": [256]}], or the \"entry\" of a host "
                    "function that launches them");
    for (const struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++)
        kernel->launches.reads_knobs |=
            knob->runtime && knob->has_macro && source_mentions(kernel->source, knob->macro);
    return launch_rules_load(kernel, manifest, json, scope);
}

static bool load_pack(const struct manifest *manifest, const cJSON *json, const struct scope *scope,
                      struct kernel *kernel)
{
    const struct op *op = kernel->op;
    const cJSON *pack = json_member(json, "pack"), *knobs = json_member(pack, "knobs");
    const char *names[MAX_KNOBS + 1] = {0};
    struct error *error = manifest->error;
    if (!pack)
        return true;
    if (!op->constant_args)
        return fail(error, ERROR_INVALID, "pack", "the op %s has no \"constant\" arguments to pack",
                    op->name);
    if (kernel->device != DEVICE_CPU || kernel->entry || kernel->language != LANGUAGE_C ||
        kernel->other_count || *kernel->knob_flags || kernel->chooses_compiler)
        return fail(error, ERROR_INVALID, "pack",
                    "only a kernel for the CPU can pack, in one C source with no \"entry\" and no "
                    "knobs in its flags");
    if (!manifest_object(manifest, pack, LENGTH(pack_keys)) ||
        !json_only_keys(pack, pack_keys, error) ||
        !json_require(pack, "bytes", "\"4 * n * k\"", error) ||
        !manifest_scalar(manifest, json_member(pack, "bytes"), "bytes", scope,
                         &kernel->packed_bytes))
        return fail_at(error, "pack");
    for (size_t i = 0; i < kernel->knob_count; i++) {
        names[i] = kernel->knobs[i].name;
        kernel->packing_knobs |=
            !knobs || expr_slots(kernel->packed_bytes) >> kernel_knob_slot(kernel, i) & 1 ? 1U << i
                                                                                          : 0;
    }
    for (const cJSON *item = json_first(knobs); item; item = json_next(knobs, item)) {
        int knob = 0;
        if (!json_choice(item, "knobs", names, &knob, error))
            return fail_at(error, "pack");
        kernel->packing_knobs |= 1U << knob;
    }
    for (size_t i = 0; i < op->dim_count; i++)
        if (expr_slots(kernel->packed_bytes) >> (FACT_COUNT + SLOT_DIMS + i) & 1 &&
            !(op->constant_dims >> i & 1))
            return fail(error, ERROR_INVALID, "pack",
                        "pack: \"bytes\" reads %s, which is not constant", op->dims[i].name);
    return true;
}

static bool load_space(const struct manifest *manifest, const cJSON *json, struct kernel *kernel)
{
    struct scope scope = {0};
    for (; fact_names[scope.count]; scope.count++)
        scope.names[scope.count] = fact_names[scope.count];
    op_extend_scope(kernel->op, &scope);
    return kernel_load_knobs(manifest, json, &scope, kernel) &&
           load_launches(manifest, json, &scope, kernel) &&
           load_pack(manifest, json, &scope, kernel) &&
           manifest_scalar(manifest, json_member(json, "work_bytes"), "work_bytes", &scope,
                           &kernel->work_bytes);
}

/* On a GPU, a kernel's own entry is a host function in a .cu source, which nvcc builds. */
static bool load_gpu_entry(const char *name, const cJSON *json, struct kernel *kernel,
                           struct error *error)
{
    if (json_member(json, "sources"))
        return fail(error, ERROR_INVALID, "sources",
                    "\"sources\" are for the CPU: on a GPU, #include them in the source");
    if (!kernel->entry)
        return true;
    if (json_member(json, "launches"))
        return fail(error, ERROR_INVALID, "entry",
                    "give \"entry\" for a host function, or \"launches\" that each name a "
                    "__global__ one, but not both");
    if (kernel->op->returns)
        return fail(error, ERROR_INVALID, "entry",
                    "on a GPU, a function's results must be in its arrays: write void in the "
                    "prototype");
    return (language_of_file(name, &kernel->language, error) &&
            kernel->language == LANGUAGE_CUDA) ||
           fail(error, ERROR_INVALID, "entry",
                "on a GPU, a source with an \"entry\" must end in .cu");
}

/* With a prototype, a source that has its function needs no "entry". */
static bool load_entry(const struct manifest *manifest, const cJSON *json, struct kernel *kernel)
{
    const char *name = json_member(json, "source")->valuestring, *entry = kernel->op->entry;
    if (!manifest_text(manifest, json, "entry", &kernel->entry))
        return false;
    if (kernel->entry && kernel->device == DEVICE_CPU && !prototype_is_entry(kernel->entry))
        return fail_mismatch(manifest->error, json_member(json, "entry"), "entry",
                             "a function's name, such as blur or image::blur<float>");
    if (!kernel->entry && entry && kernel->device == DEVICE_CPU &&
        (source_mentions_entry(kernel->source, entry) ||
         !source_mentions_entry(kernel->source, "kernel")))
        kernel->entry = entry;
    if (kernel->device != DEVICE_CPU)
        return load_gpu_entry(name, json, kernel, manifest->error);
    /* A source that defines `kernel` is C unless its name says otherwise. */
    if (!language_of_file(name, &kernel->language,
                          kernel->entry ? manifest->error : &(struct error){0}))
        return !kernel->entry;
    if (kernel->language == LANGUAGE_CUDA)
        kernel->language = LANGUAGE_C;
    return true;
}

static bool load_other_sources(const struct manifest *manifest, const cJSON *json,
                               struct kernel *kernel)
{
    const char **names = manifest_texts(manifest, json, "sources");
    for (const char **name = names; name && *name; name++) {
        if (kernel->other_count == MAX_OTHER_SOURCES)
            return fail(manifest->error, ERROR_LIMIT, "sources",
                        "\"sources\" may have at most %d entries", MAX_OTHER_SOURCES);
        struct other_source *other = &kernel->others[kernel->other_count++];
        if (!language_of_file(*name, &other->language, manifest->error) ||
            !manifest_source_named(manifest, json, "sources", *name, &other->text))
            return false;
        if (other->language == LANGUAGE_CUDA)
            return fail(manifest->error, ERROR_INVALID, "sources",
                        "sources: %.200s is CUDA, which a CPU's kernel cannot link", *name);
    }
    return names != NULL;
}

/* Reads a field that is a boolean, or one word. The word sets `is_word`, and leaves `value` alone.
 */
static bool read_switch(const cJSON *json, const char *key, const char *word, bool *value,
                        bool *is_word, struct error *error)
{
    const cJSON *member = json_member(json, key);
    char wanted[64];
    text_format(wanted, sizeof wanted, "true, false or \"%s\"", word);
    *is_word = cJSON_IsString(member) && strcasecmp(member->valuestring, word) == 0;
    return *is_word || json_boolean(member, key, value, error) ||
           fail_mismatch(error, member, key, wanted);
}

static bool read_specialize(const cJSON *json, struct kernel *kernel, struct error *error)
{
    const cJSON *list = json_member(json, "specialize");
    const char *dims[MAX_DIMS + 1] = {0};
    if (!cJSON_IsArray(list))
        return read_switch(json, "specialize", "fixed", &kernel->specialize,
                           &kernel->lets_dims_vary, error);
    for (size_t i = 0; i < kernel->op->dim_count; i++) {
        dims[i] = kernel->op->dims[i].name;
        kernel->general_dims |= 1U << i;
    }
    for (const cJSON *item = list->child; item; item = item->next) {
        int dim = 0;
        if (!json_choice(item, "specialize", dims, &dim, error))
            return false;
        kernel->specialize = true;
        kernel->general_dims &= ~(1U << dim);
    }
    return true;
}

static bool load_build(const struct manifest *manifest, const cJSON *json, struct kernel *kernel)
{
    struct error *error = manifest->error;
    int device = DEVICE_CPU;
    kernel->flags = manifest_texts(manifest, json, "flags");
    if (!kernel->flags || !flags_join(kernel->flags, manifest->arena, error))
        return false;
    struct manifest with_flags = *manifest;
    /* A vendor's headers stay with its library. */
    with_flags.places.flags = kernel->library ? NULL : kernel->flags;
    bool ok =
        json_choice(json_member(json, "device"), "device", device_kind_names, &device, error) &&
        json_require(json, "source", "\"my_kernel.c\"", error) &&
        manifest_source(&with_flags, json, "source", &kernel->source) &&
        read_specialize(json, kernel, error) &&
        (kernel->link = manifest_texts(manifest, json, "link"));
    kernel->device = (enum device_kind)device;
    kernel->specialize |= kernel->lets_dims_vary;
    ok = ok && load_entry(manifest, json, kernel) && load_other_sources(&with_flags, json, kernel);
    if (device == DEVICE_CPU && !json_member(json, "dtypes") && kernel->dtypes & ~GPU_DTYPES)
        kernel->dtypes &= ~GPU_DTYPES;
    /* An op's signature may differ in fp8, so a kernel has that dtype only if it says so. */
    if (!json_member(json, "dtypes") && kernel->dtypes != 1U << TYPE_FP8)
        kernel->dtypes &= ~(1U << TYPE_FP8);
    for (const char **library = kernel->link; ok && *library; library++)
        if (strncmp(*library, "-l", 2) == 0)
            *library += 2;
    return ok;
}

static void digest_default(struct digest *digest, const struct knob *knob)
{
    char first[VALUE_TEXT_SIZE + 32] = "";
    if (knob->value_count > 0)
        text_format(first, sizeof first, "%lld %s", (long long)knob->values->number,
                    knob->values->name);
    digest_add_all(digest, (const char *const[]){first, expr_text(knob->formula),
                                                 expr_text(knob->default_value), NULL});
}

/* A kernel that the client runs has a version in place of a source. Its knobs take only the listed
 * values, as they may end up in a command line. */
static bool load_for_client(const struct manifest *manifest, const cJSON *json,
                            struct kernel *kernel)
{
    static const char *none[] = {NULL};
    struct error *error = manifest->error;
    const char **built = NULL;
    int device = DEVICE_CPU;
    kernel->source = "";
    kernel->flags = kernel->knob_flags = kernel->link = none;
    kernel->has_client_build = json_member(json, "build") != NULL;
    if (!json_only_keys(json, client_kernel_keys, error) ||
        !json_choice(json_member(json, "device"), "device", device_kind_names, &device, error) ||
        !manifest_text(manifest, json, "version", &kernel->source) ||
        !(built = manifest_texts(manifest, json, "build")) || !load_space(manifest, json, kernel))
        return false;
    kernel->device = (enum device_kind)device;
    for (struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++) {
        knob->is_in_command = !knob->formula;
        text_copy(knob->macro, sizeof knob->macro, knob->name);
    }
    for (struct knob *knob; *built; built++) {
        if (!(knob = kernel_knob_named(manifest, kernel, *built, "build")))
            return false;
        knob->needs_build = true;
    }
    return true;
}

static bool load_for_worker(const struct manifest *manifest, const cJSON *json,
                            struct kernel *kernel)
{
    const char *unfit = json_member(json, "version") ? "version"
                        : json_member(json, "build") ? "build"
                                                     : NULL;
    if (unfit)
        return fail(manifest->error, ERROR_INVALID, unfit,
                    "\"%s\" is only for an op that the client runs", unfit);
    return load_build(manifest, json, kernel) && load_space(manifest, json, kernel) &&
           (!manifest->choose_toolchain || manifest->choose_toolchain(kernel, manifest->error));
}

/* The knobs' values, the constraints, the defaults and the hints are left out: they decide which
 * configs are tried, not how fast one runs. The default config counts only where it judges the
 * others. */
static void take_digest(struct kernel *kernel)
{
    const char language[] = {(char)('0' + kernel->language), '\0'};
    digest_add(&kernel->digest, kernel->op->digest.hex);
    digest_add(&kernel->digest, kernel->source);
    digest_add_all(&kernel->digest, kernel->flags);
    digest_add_all(&kernel->digest, kernel->link);
    if (kernel->entry || kernel->language != LANGUAGE_C)
        digest_add_all(&kernel->digest, (const char *const[]){language, kernel->entry, NULL});
    for (const char **flag = kernel->knob_flags; *flag; flag++)
        digest_add(&kernel->digest, *flag);
    for (size_t i = 0; i < kernel->other_count; i++)
        digest_add(&kernel->digest, kernel->others[i].text);
    digest_add(&kernel->digest, kernel->lets_dims_vary ? "fixed"
                                : kernel->specialize   ? "specialize"
                                                       : "");
    digest_add(&kernel->digest, expr_text(kernel->work_bytes));
    for (size_t i = 0; i < kernel->op->dim_count; i++)
        if (kernel->general_dims >> i & 1)
            digest_add(&kernel->digest, kernel->op->dims[i].name);
    if (kernel->packed_bytes)
        digest_add(&kernel->digest, expr_text(kernel->packed_bytes));
    launch_rules_digest(&kernel->launches, &kernel->digest);
    for (size_t i = 0; i < kernel->knob_count; i++) {
        const struct knob *knob = &kernel->knobs[i];
        digest_add(&kernel->digest, knob->macro);
        digest_add(&kernel->digest, knob->runtime ? "runtime" : "");
        if (op_trusts_default(kernel->op))
            digest_default(&kernel->digest, knob);
    }
}

/* Refuses Kernel Tuner's names for fields, and gives ours. The nearest spelling would not find
 * them. */
static bool has_no_foreign_keys(const cJSON *json, struct error *error)
{
    static const char *const kernel_tuners[][2] = {
        {"tune_params", "knobs"},      {"restrictions", "constraints"}, {"kernel_source", "source"},
        {"compiler_options", "flags"}, {"cmem_args", "constants"},      {"lang", "device"}};
    for (size_t i = 0; i < LENGTH(kernel_tuners); i++)
        if (json_member(json, kernel_tuners[i][0]))
            return fail(error, ERROR_UNKNOWN, kernel_tuners[i][0],
                        "unknown field \"%s\": did you mean \"%s\"?", kernel_tuners[i][0],
                        kernel_tuners[i][1]);
    return true;
}

const struct kernel *kernel_load(const struct manifest *manifest, const cJSON *json,
                                 const struct op *op)
{
    struct error *error = manifest->error;
    struct kernel *kernel = arena_array(manifest->arena, 1, sizeof *kernel, error);
    if (!kernel)
        return NULL;
    kernel->origin = manifest->origin;
    kernel->op = op;
    kernel->dtypes = op->dtypes;
    kernel->compete = true;
    if (!has_no_foreign_keys(json, error) || !json_only_keys(json, kernel_keys, error) ||
        !manifest_own_name(manifest, json, kernel->name) || !manifest_files(manifest, json) ||
        !manifest_text(manifest, json, "description", &kernel->description) ||
        !manifest_dtypes(manifest, json, op->dtypes, &kernel->dtypes) ||
        !json_boolean(json_member(json, "library"), "library", &kernel->library, error) ||
        !read_switch(json, "compete", "spans", &kernel->compete, &kernel->is_for_spans, error) ||
        !(op->is_run_by_client ? load_for_client : load_for_worker)(manifest, json, kernel) ||
        !audit_kernel(kernel, error))
        return NULL;
    kernel->compete &= !kernel->is_for_spans;
    take_digest(kernel);
    return kernel;
}
