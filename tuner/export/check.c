#include "tuner/export/check.h"

#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>

#include "tuner/catalog/checks.h"
#include "tuner/catalog/knob_flags.h"
#include "tuner/catalog/prototype.h"
#include "tuner/export/packed.h"
#include "tuner/export/parts.h"
#include "tuner/playoff/finalist_checks.h"
#include "tuner/runner/device_runner.h"
#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/entry.h"

#define AVX2 "defined __AVX2__ && defined __FMA__ && defined __BMI2__ && defined __F16C__"
#define AVX512 "defined __AVX512VL__ && defined __AVX512BW__ && defined __AVX512DQ__"

/* These go from the least CPU upwards. */
static const struct cpu_family families[] = {
    {"x86-64", NULL},
    {"nehalem", "defined __SSE4_2__ && defined __POPCNT__"},
    {"sandybridge", "defined __AVX__"},
    {"haswell", AVX2},
    {"skylake-avx512", AVX512},
    {"cascadelake", AVX512 " && defined __AVX512VNNI__"},
    {"icelake-server", AVX512 " && defined __AVX512VBMI2__ && defined __GFNI__"},
    {"cooperlake", AVX512 " && defined __AVX512BF16__"},
    {"sapphirerapids", AVX512 " && defined __AVX512FP16__ && defined __AMX_TILE__"},
};

/* The limit on a compile is for one kernel, and a file may hold many. */
static const double parts_in_a_timeout = 4;

/* In flops or bytes: one thread of a poor kernel takes about a tenth of a second over this. */
static const double small_effort = 0x1p26;
static const double least_timeout_s = 30, max_hold_s = 2, repeat_s = 0.05;

/* A cache entry that starts with this holds a failure's message in place of a file. */
enum { FAILURE_MARK = '!' };

struct export_check {
    const struct device *device;
    struct deadline deadline;
    struct device_runner *runner;
    bool has_lock;
    double locked_at_s;
    char library[PATH_MAX];
    enum trial_status status; /* How the check failed, if the fault was the file's. */
    bool may_be_serial_part;  /* The file may do without the part that failed. */
};

static bool fail_as_stopped(struct error *error)
{
    return fail(error, ERROR_UNAVAILABLE, NULL, "honed is stopping: ask again later");
}

/* No job is timed while the lock is held. After max_hold_s it is released and taken again, so that
 * jobs go on. */
static bool hold_cpu_lock(struct export_check *check, struct error *error)
{
    struct cpu_lock *cpu_lock = check->device->host->cpu_lock;
    if (check->has_lock && clock_monotonic_s() < check->locked_at_s + max_hold_s)
        return true;
    if (check->has_lock)
        cpu_lock_leave(cpu_lock);
    check->has_lock = cpu_lock_enter(cpu_lock, check->deadline.cancel);
    check->locked_at_s = clock_monotonic_s();
    return check->has_lock || fail_as_stopped(error);
}

/* Adds to the key what decides the build besides its text: the compiler, and the headers and
 * libraries of the kernels. */
static bool add_tools_to_key(const struct bundle *bundle, const struct device *device,
                             struct digest *key, struct error *error)
{
    digest_add(key, device->host->compiler.target.hex);
    for (size_t i = 0; i < bundle->part_count; i++) {
        struct provenance provenance;
        if (!bundle_new_kernel(bundle, i))
            continue;
        if (!device_provenance(device, bundle->parts[i].candidate.kernel, &provenance, error))
            return false;
        digest_add(key, provenance.source);
        digest_add(key, provenance.libraries);
    }
    return true;
}

/* Compiles the unit's text with the bundle's command, to which `options` are added. With a `march`,
 * that takes the place of -march=native. The caller frees build->unit. */
static bool compile(const struct export_check *check, const struct bundle *bundle,
                    const char *march, const char *const *options, struct build *build,
                    struct error *error)
{
    struct unit *unit = &build->unit;
    struct argv argv = {.arena = &unit->arena};
    const struct compiler *compiler = &check->device->host->compiler;
    const struct kernel *kernel = bundle->parts->candidate.kernel;
    argv_add(&argv, "%s",
             candidate_uses_clang(&bundle->parts->candidate) ? compiler->clang : compiler->program);
    for (const char **word = bundle->words_before; *word; word++)
        if (march && strcmp(*word, "-march=native") == 0)
            argv_add(&argv, "-march=%s", march);
        else
            argv_add(&argv, "%s", *word);
    argv_add_all(&argv, options);
    /* The stated command compiles the file once more for each of the other sources. */
    for (; unit->file_count < kernel->other_count; unit->file_count++) {
        size_t i = unit->file_count;
        if (asprintf(&unit->files[i],
                     "#define " OTHER_SOURCE_MACRO " %zu\n#include \"" UNIT_INPUT "\"\n",
                     i + 1) < 0)
            unit->files[i] = NULL;
        argv_add(&argv, "%s", entry_language_flag(kernel->others[i].language));
        argv_add(&argv, UNIT_FILE, i);
    }
    argv_add_all(&argv,
                 (const char *const[]){"-o", UNIT_OUTPUT, entry_language_flag(kernel->language),
                                       UNIT_INPUT, "-xnone", NULL});
    argv_add_all(&argv, bundle->words_after);
    struct builder builder = check->device->host->builder;
    builder.timeout_s *= 1 + (double)bundle->part_count / parts_in_a_timeout;
    return unit->text && add_tools_to_key(bundle, check->device, &unit->key, error) &&
           unit_set_command(unit, &argv, error) &&
           builder_run(&builder, build, 1, &check->deadline, error) &&
           (build->status != BUILD_CUT || fail_as_stopped(error));
}

/* Builds the text with its stated command, and sets check->library. */
static bool build_library(struct export_check *check, const struct bundle *bundle, const char *text,
                          struct error *error)
{
    /* Without warnings, the start of the compiler's message is its first error. */
    static const char *const options[] = {"-w", NULL};
    struct build build = {.unit.text = allocated(strdup(text), error)};
    bool ok = compile(check, bundle, NULL, options, &build, error) &&
              (build.status == BUILD_DONE ||
               fail(error, ERROR_INVALID, "kernel",
                    "the exported file is not served, as it does not compile: %s", build.message));
    cache_path(check->device->host->builder.cache, &build.unit.key, check->library);
    unit_free(&build.unit);
    return ok;
}

/* Sets `least_cpu` in each part that does not compile for every CPU of the architecture. */
static bool find_least_cpus(const struct export_check *check, struct bundle *bundle,
                            struct error *error)
{
    static const char *const options[] = {"-Werror=implicit-function-declaration", "-c", NULL};
    for (size_t i = 0; i < bundle->part_count; i++) {
        struct part *part = &bundle->parts[i];
        bool is_known = !part->candidate.kernel || !part->traits.names_instructions ||
                        bundle->format->write_whole;
        for (size_t j = 0; !is_known && j < LENGTH(families); j++) {
            struct build build = {.unit.text = parts_text_alone(bundle, i, error)};
            bool ok = compile(check, bundle, families[j].name, options, &build, error);
            unit_free(&build.unit);
            if (!ok)
                return false;
            is_known = build.status == BUILD_DONE;
            part->least_cpu = is_known && families[j].condition ? &families[j] : NULL;
        }
    }
    return true;
}

/* The source of a kernel that loads the built file and calls it. The caller frees it. */
static char *caller_source(const struct export_check *check, const struct bundle *bundle,
                           bool on_one_thread, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return NULL;
    const struct kernel *kernel = bundle->parts->candidate.kernel;
    fputs("void *dlopen(const char *, int), *dlsym(void *, const char *);\nchar *dlerror(void);\n"
          "int dprintf(int, const char *, ...);\nstatic ",
          out);
    if (bundle_takes_packed(bundle)) {
        fputs("void (*hone0_function)(", out);
        write_parameters(out, bundle);
        fputs(", const void *)", out);
    } else {
        adapter_write_prototype(out, kernel, bundle->problem, "(*hone0_function)", false);
    }
    fputs(";\n__attribute__((constructor)) static void hone0_load(void)\n{\n"
          "    void *hone0_library = dlopen(\"",
          out);
    for (const char *letter = check->library; *letter; letter++)
        fprintf(out, "\\%03o", (unsigned char)*letter);
    fprintf(out,
            "\", %d);\n"
            "    if (!hone0_library || !(hone0_function = dlsym(hone0_library, \"%s\"))) {\n"
            "        dprintf(2, \"%%s\\n\", dlerror());\n        __builtin_abort();\n    }\n}\n"
            "void kernel(",
            RTLD_NOW, bundle->request->symbol);
    write_parameters(out, bundle);
    fprintf(out, ", void *hone0_work)\n{\n%s    %shone0_function(",
            on_one_thread ? "#pragma omp teams num_teams(1) thread_limit(1)\n" : "",
            adapter_returns(kernel) ? "*" RESULT_NAME " = " : "");
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        fprintf(out, "%s%s", i ? ", " : "", kernel->op->args[i].name);
    /* With no packed data, the file's function calls those that pack. */
    fputs(bundle_takes_packed(bundle) ? ", 0);\n}\n" : ");\n}\n", out);
    text_stream_close(out, &text);
    return allocated(text, error);
}

static bool run_checks(struct export_check *check, const struct trial_context *context,
                       const struct candidate *candidate, struct error *error)
{
    const struct runner *runner = &context->runner;
    struct trial request = {.candidate = *candidate};
    struct verdict *verdict = &request.verdict;
    struct sample call = {0};
    bool ok = hold_cpu_lock(check, error) &&
              runner->build(runner->self, &context->task, &request, 1, &check->deadline, error);
    if (ok && verdict->status == TRIAL_OK)
        ok = runner->check(runner->self, &context->task, candidate, &check->deadline, &call,
                           verdict, error);
    if (ok && verdict->status == TRIAL_OK)
        ok = finalist_check_edge_cases(context, candidate, call.time_us, &check->deadline, verdict,
                                       error);
    if (ok && verdict->status == TRIAL_OK)
        ok = finalist_confirm(context, candidate, call.time_us, repeat_s, &check->deadline, verdict,
                              error);
    if (!ok || verdict->status == TRIAL_OK)
        return ok;
    if (deadline_cancelled(&check->deadline))
        return fail_as_stopped(error);
    check->status = verdict->status;
    return fail(error, ERROR_INVALID, "kernel",
                "the exported file is not served, as it fails its check with %s on %s (%s): %s",
                candidate->kernel->name, problem_label(&context->task.problem).text,
                trial_status_names[verdict->status], verdict->message);
}

/* Runs the file in the place of a candidate's own source, so that it meets the shapes that the
 * candidate met as a finalist. */
static bool check_as(struct export_check *check, const struct bundle *bundle,
                     struct candidate candidate, const struct problem *problem, bool on_one_thread,
                     struct error *error)
{
    static const char *flags[] = {"-ldl", NULL}, *no_libraries[] = {NULL};
    const struct export_request *request = bundle->request;
    struct trial_context context = {
        .runner = device_runner_interface(check->runner),
        .clock = &monotonic_clock,
        .task = {*problem, request->conditions, .seed = 1, .timeout_s = least_timeout_s},
        .facts = request->facts,
        .parallel_builds = 1};
    for (size_t i = 0; i < request->winner_count; i++)
        context.task.timeout_s =
            fmax(context.task.timeout_s,
                 8e-6 * request->winners[i].time_us * (double)request->conditions.max_threads);
    char *source = caller_source(check, bundle, on_one_thread, error);
    struct kernel caller = *candidate.kernel;
    caller.source = source;
    caller.flags = flags;
    caller.packed_bytes = NULL;
    caller.link = caller.knob_flags = no_libraries;
    caller.toolchain = &cc_toolchain;
    for (size_t i = 0; i < caller.knob_count; i++)
        caller.knobs[i].has_macro = false;
    candidate.kernel = &caller;
    bool ok = source && run_checks(check, &context, &candidate, error);
    free(source);
    return ok;
}

/* A part is checked on the shape that it was tuned for, and on the one that was asked for unless
 * that is far larger. */
static bool check_winner(struct export_check *check, const struct bundle *bundle,
                         const struct export_winner *winner, struct error *error)
{
    double most_effort = fmax(small_effort, 4 * problem_effort(&winner->tuned_for));
    if (!check_as(check, bundle, winner->candidate, &winner->tuned_for, false, error))
        return false;
    if (problem_equal(&winner->problem, &winner->tuned_for) ||
        problem_effort(&winner->problem) > most_effort ||
        check_as(check, bundle, winner->candidate, &winner->problem, false, error))
        return true;
    /* The same file has just passed on the tuned shape, so the fault is the candidate's. */
    const struct rejection_source *rejections = &bundle->request->rejections;
    if (rejections->add && (check->status == TRIAL_WRONG || check->status == TRIAL_CRASH))
        rejections->add(rejections->self, winner, check->status == TRIAL_CRASH, error->message);
    return false;
}

/* With no constraints, the checks also take the shapes that the file leaves to other parts. */
static bool check_fallbacks(struct export_check *check, const struct bundle *bundle,
                            struct error *error)
{
    const struct export_winner *winner = bundle->request->winners;
    struct kernel unconstrained = *winner->candidate.kernel;
    if (part_takes_every_shape(bundle->parts) || bundle->format->write_whole)
        return true;
    unconstrained.constraint_count = 0;
    unconstrained.specialize = false;
    unconstrained.work_bytes = NULL;
    return check_as(check, bundle, (struct candidate){&unconstrained, winner->candidate.config},
                    &winner->tuned_for, false, error);
}

/* With several winners, only a threaded one's own shape is sure to lead to the serial part. */
static bool check_serial_part(struct export_check *check, const struct bundle *bundle,
                              struct error *error)
{
    const struct part *serial = bundle->serial, *threaded = bundle->parts;
    while (!part_needs_threads(threaded))
        threaded++;
    struct problem problem = threaded->winner ? threaded->winner->tuned_for : threaded->problem;
    struct problem half = problem;
    while (bundle->request->winner_count == 1 && !serial->candidate.kernel->specialize &&
           problem_effort(&problem) > small_effort && problem_halve(&half) &&
           candidate_is_legal(&serial->candidate, &half, &bundle->request->facts))
        problem = half;
    if (serial->candidate.kernel->specialize ||
        !candidate_is_legal(&serial->candidate, &problem, &bundle->request->facts))
        problem = serial->problem;
    return check_as(check, bundle, serial->candidate, &problem, true, error);
}

static bool check_text(struct export_check *check, struct bundle *bundle, const char *text,
                       struct error *error)
{
    check->status = TRIAL_OK;
    check->may_be_serial_part = bundle->serial != NULL;
    if (!build_library(check, bundle, text, error) ||
        !(check->runner || (check->runner = device_runner_create(check->device, error))))
        return false;
    check->may_be_serial_part = false;
    for (const struct part *part = bundle->parts; part < bundle->parts + bundle->part_count; part++)
        if (part->winner && !check_winner(check, bundle, part->winner, error))
            return false;
    if (!check_fallbacks(check, bundle, error))
        return false;
    check->may_be_serial_part = bundle->serial != NULL;
    return !bundle->serial || check_serial_part(check, bundle, error);
}

static char *write_and_check(struct export_check *check, const struct export_request *request,
                             struct error *error)
{
    struct bundle bundle;
    char *text = NULL;
    bool ok = bundle_make(&bundle, request, error) && find_least_cpus(check, &bundle, error) &&
              (text = bundle_source(&bundle, error)) && check_text(check, &bundle, text, error);
    arena_free(&bundle.arena);
    if (ok)
        return text;
    free(text);
    return NULL;
}

/* The serial part is a config that no tuning has vouched for. If it fails, the reference takes its
 * place, so that a right winner is still exported. */
static char *check_and_remember(struct export_check *check, const struct export_request *request,
                                const struct digest *key, struct error *error)
{
    struct cache *cache = check->device->host->builder.cache;
    struct cache_lease lease;
    cache_lease(cache, &lease);
    char *text = write_and_check(check, request, error);
    if (!text && error->code == ERROR_INVALID && check->may_be_serial_part) {
        struct export_request without = *request;
        without.has_no_serial_part = true;
        text = write_and_check(check, &without, error);
    }
    char failure[sizeof error->message + 1];
    text_format(failure, sizeof failure, "%c%s", FAILURE_MARK, text ? "" : error->message);
    if (text || check->status == TRIAL_WRONG || check->status == TRIAL_CRASH)
        cache_write(cache, key, text ? text : failure, &(struct error){0});
    cache_end_lease(cache, &lease);
    return text;
}

/* The key covers all that the text and its verdict depend on. */
static bool make_key(const struct export_request *request, const struct device *device,
                     struct digest *key, struct error *error)
{
    struct bundle bundle;
    char version[32], *draft = NULL;
    text_format(version, sizeof version, "export, checks %d", CHECKS_VERSION);
    digest_add(key, version);
    bool ok = bundle_make(&bundle, request, error) && (draft = bundle_source(&bundle, error)) &&
              add_tools_to_key(&bundle, device, key, error);
    if (ok)
        digest_add_all(key, (const char *const[]){draft, bundle.problem->op->digest.hex, NULL});
    free(draft);
    arena_free(&bundle.arena);
    return ok;
}

char *export_checked_source(const struct export_request *request, const struct device *device,
                            const atomic_bool *stop, struct error *error)
{
    if (!device->type->is_host)
        return export_source(request, error);
    const struct cache *cache = device->host->builder.cache;
    struct export_check check = {.device = device, .deadline = {INFINITY, stop}};
    struct digest key = {0};
    if (!make_key(request, device, &key, error))
        return NULL;
    char *text = cache_read(cache, &key);
    /* Another request may have checked the same file while this one waited. */
    if (!text && hold_cpu_lock(&check, error) && !(text = cache_read(cache, &key)))
        text = check_and_remember(&check, request, &key, error);
    device_runner_free(check.runner);
    if (check.has_lock)
        cpu_lock_leave(device->host->cpu_lock);
    if (!text || *text != FAILURE_MARK)
        return text;
    error_set(error, ERROR_INVALID, "kernel", "%s", text + 1);
    free(text);
    return NULL;
}
