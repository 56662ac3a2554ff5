#include "clients/cli/tune/t1.h"

#include <stdlib.h>
#include <string.h>

#include "clients/cli/reply.h"
#include "clients/cli/terminal.h"
#include "tuner/base/file.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

enum { MAX_FILE_BYTES = 4 << 20, CALL_SIZE = 16 << 10 };

static const char *const axes[] = {"X", "Y", "Z"};

static bool refuse(const char *what, const char *value, const char *advice, struct error *error)
{
    return fail(error, ERROR_INVALID, NULL, "hone cannot take %s \"%.64s\": %s", what, value,
                advice);
}

static void note_left_out(const char *what, const char *instead)
{
    say(stderr, STYLE_WARNING, "hone: %s is left out: %s\n", what, instead);
}

/* Gives a number or an expression as text, with each ProblemSize[i] written in. */
static struct label expression_of(const cJSON *value, const cJSON *spec)
{
    const cJSON *sizes = json_member(spec, "ProblemSize");
    struct label text = {""}, given = label_value(value);
    for (const char *at = given.text; *at; at++) {
        char digit = '0';
        int length = 0;
        if (sscanf(at, "ProblemSize[%c]%n", &digit, &length) == 1 && length > 0) {
            text_append(text.text, sizeof text.text, "(%s)",
                        label_value(cJSON_GetArrayItem(sizes, digit - '0')).text);
            at += length - 1;
        } else {
            text_append(text.text, sizeof text.text, "%c", *at);
        }
    }
    return text;
}

/* A size may be the max of a knob's values, so the op has each knob's list under its name. */
static bool read_space(const cJSON *space, const cJSON *spec, cJSON *op, cJSON *kernel,
                       struct error *error)
{
    const cJSON *item = NULL, *arg = NULL;
    cJSON_ArrayForEach (item, json_member(space, "TuningParameters")) {
        const char *name = reply_text(item, "Name");
        const cJSON *values = json_member(item, "Values"), *usual = json_member(item, "Default");
        bool is_in_size = false;
        if (!*name || !values)
            return refuse("the TuningParameter", name, "it needs a Name and Values", error);
        if (json_member(json_member(kernel, "knobs"), name))
            return refuse("the TuningParameter", name, "it is there twice", error);
        json_put(translation_object(kernel, "knobs"), name, cJSON_Duplicate(values, true));
        if (usual)
            json_put(translation_object(kernel, "default"), name, cJSON_Duplicate(usual, true));
        cJSON_ArrayForEach (arg, json_member(spec, "Arguments"))
            is_in_size |= strstr(reply_text(arg, "Size"), name) != NULL;
        if (is_in_size)
            json_put(translation_object(op, "let"), name, cJSON_Duplicate(values, true));
    }
    cJSON_ArrayForEach (item, json_member(space, "Conditions"))
        json_put_string(translation_list(kernel, "constraints"), NULL,
                        expression_of(json_member(item, "Expression"), spec).text);
    return true;
}

/* Adds the argument to the prototype, and says how it is filled. A vector type such as float4 is
 * taken as that many of its elements. */
static bool read_argument(const cJSON *arg, const cJSON *spec, const char *name, char *call,
                          cJSON *op, struct error *error)
{
    const char *type = reply_text(arg, "Type"), *memory = reply_text(arg, "MemoryType");
    const char *fill = reply_text(arg, "FillType");
    const cJSON *value = json_member(arg, "FillValue");
    int letters = (int)(strstr(type, "int") ? strlen(type) : strcspn(type, "0123456789"));
    bool is_constant = strcmp(fill, "Constant") == 0 || (!*fill && value);
    if (strcmp(type, "custom") == 0 || !*type)
        return refuse("the Type", type, "it has only numbers and their vectors", error);
    if (strcmp(memory, "Local") == 0)
        return refuse("the MemoryType", memory, "use --shared for shared memory", error);
    if (*fill && !is_constant && strcmp(fill, "Random") != 0)
        return refuse("the FillType", fill, "make it Random, and give the values with --data",
                      error);
    cJSON *fields = translation_object(translation_object(op, "args"), name);
    const char *comma = call[strlen(call) - 1] == '(' ? "" : ", ";
    if (strcmp(memory, "Scalar") == 0 || !json_member(arg, "Size")) {
        text_append(call, CALL_SIZE, "%s%s %s", comma, type, name);
        if (value)
            json_put(fields, "value", cJSON_Duplicate(value, true));
        return true;
    }
    bool is_input =
        strcmp(reply_text(arg, "AccessType"), "ReadOnly") == 0 && !json_member(arg, "Output");
    text_append(call, CALL_SIZE, "%s%s%.*s %s[(%s) * %s]", comma, is_input ? "const " : "", letters,
                type, name, expression_of(json_member(arg, "Size"), spec).text,
                type[letters] ? type + letters : "1");
    cJSON *range = is_constant ? json_put_list(fields, "range") : NULL;
    for (int end = 0; range && end < 2; end++)
        json_put(range, NULL, value ? cJSON_Duplicate(value, true) : cJSON_CreateNumber(0));
    return true;
}

static bool read_arguments(const cJSON *spec, cJSON *op, cJSON *kernel, cJSON *launch,
                           struct error *error)
{
    char call[CALL_SIZE], name[NAME_SIZE];
    const cJSON *arg = NULL;
    int count = 0;
    text_format(call, sizeof call, "void %s(", reply_text(spec, "KernelName"));
    cJSON_ArrayForEach (arg, json_member(spec, "Arguments")) {
        bool is_symbol = strcmp(reply_text(arg, "MemoryType"), "Symbol") == 0;
        text_format(name, sizeof name, "argument%d", count++);
        if (*reply_text(arg, "Name"))
            text_copy(name, sizeof name, reply_text(arg, "Name"));
        if (json_member(json_member(op, "args"), name))
            return refuse("the Argument", name, "it is there twice", error);
        if (!read_argument(arg, spec, name, call, op, error))
            return fail_at(error, "%s", name);
        if (launch && (is_symbol || strcmp(reply_text(arg, "MemType"), "Constant") == 0))
            json_put_string(translation_object(kernel, "constants"), name, name);
        if (launch && !is_symbol)
            json_put_string(translation_list(launch, "args"), NULL, name);
    }
    text_append(call, sizeof call, ")");
    json_put_string(op, "call", call);
    return true;
}

/* As in Kernel Tuner, a ProblemSize counts before a GlobalSize. */
static void read_launch(const cJSON *spec, cJSON *launch)
{
    cJSON *grid = json_put_list(launch, "grid"), *block = json_put_list(launch, "block");
    bool counts_threads = strcmp(reply_text(spec, "GlobalSizeType"), "OpenCL") == 0;
    for (int i = 0; i < (int)LENGTH(axes); i++) {
        char key[16];
        text_format(key, sizeof key, "GridDiv%s", axes[i]);
        const cJSON *local = json_member(json_member(spec, "LocalSize"), axes[i]), *factor = NULL;
        const cJSON *problem = json_member(spec, "ProblemSize"), *factors = json_member(spec, key);
        const cJSON *size = problem ? cJSON_GetArrayItem(problem, i)
                                    : json_member(json_member(spec, "GlobalSize"), axes[i]);
        struct label threads = local ? expression_of(local, spec) : (struct label){"1"}, blocks;
        text_format(blocks.text, sizeof blocks.text, "ceil_div(%s, 1",
                    size ? expression_of(size, spec).text : "1");
        cJSON_ArrayForEach (factor, factors)
            text_append(blocks.text, sizeof blocks.text, " * (%s)",
                        expression_of(factor, spec).text);
        if (!factors && (problem || counts_threads))
            text_append(blocks.text, sizeof blocks.text, " * (%s)", threads.text);
        text_append(blocks.text, sizeof blocks.text, ")");
        json_put_string(grid, NULL, blocks.text);
        json_put_string(block, NULL, threads.text);
    }
    if (json_member(spec, "SharedMemory"))
        json_put_string(launch, "shared_bytes",
                        expression_of(json_member(spec, "SharedMemory"), spec).text);
}

static void read_search(const cJSON *file, cJSON *request)
{
    const cJSON *budget = NULL;
    cJSON_ArrayForEach (budget, json_member(file, "Budget")) {
        const char *type = reply_text(budget, "Type");
        const char *field = strcmp(type, "TuningDuration") == 0       ? "budget_s"
                            : strcmp(type, "ConfigurationCount") == 0 ? "max_trials"
                                                                      : NULL;
        if (!field)
            note_left_out("a Budget that is a share of the configs", "use --max-trials");
        else if (!json_member(budget, "BudgetValue"))
            note_left_out("a Budget that has no BudgetValue", "use --budget or --max-trials");
        else if (!json_member(request, field))
            json_put(request, field, cJSON_Duplicate(json_member(budget, "BudgetValue"), true));
    }
    if (json_member(file, "Search"))
        note_left_out("its Search", "--strategy chooses among hone's own");
    const cJSON *spec = json_member(file, "KernelSpecification");
    if (json_first(json_member(spec, "ReferenceArguments")))
        note_left_out("ReferenceArguments",
                      "the default config serves, or --reference or --answer");
    if (json_member(spec, "SimulationInput"))
        note_left_out("SimulationInput", "the kernel itself is run");
    if (json_member(spec, "Device"))
        note_left_out("its Device", "--device chooses one");
}

static bool read_file(struct translation *translation, const char *path, const cJSON *file,
                      struct error *error)
{
    static const char *const languages[] = {"CUDA", "C", "C++", "Fortran", NULL};
    const cJSON *spec = json_member(file, "KernelSpecification"), *flag = NULL;
    cJSON *op = translation->op.body, *kernel = translation->kernels->body;
    char source[PATH_MAX];
    if (!cJSON_IsObject(spec) || !*reply_text(spec, "KernelFile"))
        return fail(error, ERROR_INVALID, NULL,
                    "it is no T1 file, as it has no KernelSpecification with a KernelFile. A "
                    "manifest goes to \"hone add\"");
    if (!text_is_among(reply_text(spec, "Language"), languages))
        return refuse("the Language", reply_text(spec, "Language"),
                      "it has CUDA, C, C++ and Fortran", error);
    if (!path_beside(source, path, reply_text(spec, "KernelFile"), error) ||
        !translation_set_source(translation, source, error))
        return false;
    cJSON_ArrayForEach (flag, json_member(spec, "CompilerOptions"))
        json_put(translation_list(kernel, "flags"), NULL, cJSON_Duplicate(flag, true));
    cJSON *launch =
        translation->is_for_gpu ? json_put_object(json_put_list(kernel, "launches"), NULL) : NULL;
    if (launch)
        read_launch(spec, launch);
    translation->has_one_size = true;
    return read_space(json_member(file, "ConfigurationSpace"), spec, op, kernel, error) &&
           read_arguments(spec, op, kernel, launch, error);
}

bool t1_read(struct translation *translation, const char *path, cJSON *request, struct error *error)
{
    size_t length = 0;
    char *text = file_read(path, MAX_FILE_BYTES, &length, error);
    if (!text)
        return false;
    cJSON *file = json_parse_commented(text, length, "the file", error);
    free(text);
    bool ok = (file && read_file(translation, path, file, error)) || fail_at(error, "%s", path);
    if (ok)
        read_search(file, request);
    cJSON_Delete(file);
    return ok;
}
