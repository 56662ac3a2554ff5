/* A kernel: one implementation of an op, read from a manifest and the source beside it.
 * docs/kernels.md describes the manifest. */
#pragma once

#include "tuner/base/language.h"
#include "tuner/catalog/config.h"
#include "tuner/catalog/facts.h"
#include "tuner/catalog/launch.h"
#include "tuner/catalog/problem.h"

enum { MAX_CONSTRAINTS = 256, MAX_HINTS = 16, MAX_OTHER_SOURCES = 16 };

/* The knob that chooses between "gcc" and "clang". */
#define COMPILER_KNOB "compiler"

struct knob {
    char name[NAME_SIZE];
    char macro[NAME_SIZE];
    bool has_macro; /* One that only chooses flags, a compiler or the threads may have none. */
    bool runtime;
    bool takes_names, takes_reals;
    bool needs_build;   /* The client that runs the kernel reads it when it builds. */
    bool is_in_command; /* It chooses flags or the compiler, and so takes only its listed values. */
    const struct expr *formula; /* of its values; NULL if they are listed */
    const struct value *values;
    size_t value_count;
    const struct expr *default_value; /* its default; NULL if the manifest gives none */
};

/* A change to the default config that is worth an early trial. It sees that config's knobs. */
struct hint {
    const struct expr *condition;         /* NULL if it always applies */
    const struct expr *values[MAX_KNOBS]; /* NULL for a knob that follows its default */
};

struct other_source {
    const char *text;
    enum language language;
};

struct kernel {
    char name[NAME_SIZE];
    const char *description;
    const struct op *op;
    const struct toolchain *toolchain; /* It is NULL if the catalog had no choose_toolchain. */
    enum origin origin;
    enum device_kind device;
    unsigned dtypes; /* a bit for each */
    /* If it is specialized for only some dims, this has a bit for each of the others. */
    unsigned general_dims;
    bool library, compete, specialize;
    bool lets_dims_vary; /* It is specialized, but not for the dims that vary in a span. */
    bool is_for_spans;   /* It competes only there, so `compete` is false. */
    const char *source;
    enum language language;
    /* Its function, if that is not `kernel`. It then takes `work` only if it has work_bytes. */
    const char *entry;
    struct other_source
        others[MAX_OTHER_SOURCES]; /* Each is compiled apart, with the same flags. */
    size_t other_count;
    const char **flags;      /* ends with NULL; an option and its operand are one word */
    const char **knob_flags; /* ends with NULL; each has a knob's name in braces, as in -O{opt} */
    bool chooses_compiler;
    bool has_client_build; /* The client that runs it wants a step for each build. */
    const char **link;     /* ends with NULL; names as they follow -l */
    struct knob knobs[MAX_KNOBS];
    size_t knob_count;
    const struct expr *constraints[MAX_CONSTRAINTS];
    size_t constraint_count;
    struct hint hints[MAX_HINTS];
    size_t hint_count;
    const struct expr *work_bytes; /* may be NULL */
    /* This is NULL unless it packs the op's constant arguments. Configs that agree in
     * `packing_knobs`, which has a bit for each, pack them alike. */
    const struct expr *packed_bytes;
    uint32_t packing_knobs;
    struct launch_rules launches;
    struct digest digest; /* of all that decides how a given config runs */
};

/* A candidate is what gets timed: a kernel with a value for each of its knobs. */
struct candidate {
    const struct kernel *kernel;
    struct config config;
};

/* The kernel lives in the manifest's arena. */
const struct kernel *kernel_load(const struct manifest *manifest, const cJSON *json,
                                 const struct op *op);

/* Returns NULL if the kernel has no such knob. */
const struct knob *kernel_knob(const struct kernel *kernel, const char *name);

/* Whether a request may give a knob this value. Text that is neither a number nor a name must be
 * one that the manifest lists, as anyone may send a request. */
bool knob_allows(const struct knob *knob, const struct value *value);

/* Whether any of its sources has the word. */
bool kernel_mentions(const struct kernel *kernel, const char *word);

/* Returns a bit for each dim that one of its constraints reads. */
unsigned kernel_constraint_dims(const struct kernel *kernel, size_t constraint);

/* Whether hone defines T and the dtype's other macros for it. A source that is tuned as it is gets
 * them only if the op's arguments need them. */
static inline bool kernel_has_dtype_macros(const struct kernel *kernel)
{
    return op_is_generic(kernel->op) ||
           !(kernel->entry || kernel->op->entry || kernel->op->is_run_by_client);
}

/* A bit for each dim that a build for this problem has as a macro. */
static inline unsigned kernel_fixed_dims(const struct kernel *kernel, const struct problem *problem)
{
    unsigned all =
        kernel->specialize ? ((1U << kernel->op->dim_count) - 1) & ~kernel->general_dims : 0;
    return kernel->lets_dims_vary ? all & ~problem->varying : all;
}

static inline bool kernel_takes_work(const struct kernel *kernel)
{
    return !kernel->entry || kernel->work_bytes;
}

/* Returns one of the libraries that it links, by `link` or by -l in its flags, or NULL past the
 * last. */
const char *kernel_library(const struct kernel *kernel, size_t index);

/* A kernel's expressions see the device's facts, the problem's variables, and then its knobs. */
static inline size_t kernel_knob_slot(const struct kernel *kernel, size_t knob)
{
    return FACT_COUNT + op_slot_count(kernel->op) + knob;
}

/* Fills the slots before the knobs'. */
void kernel_fill_slots(const struct problem *problem, const struct facts *facts,
                       struct value *slots);

/* Returns the first constraint that reads no knob and does not hold, or NULL. */
const struct expr *kernel_unmet_constraint(const struct kernel *kernel, const struct value *slots);

/* Whether the constraints that read no knob hold, so that some config might run this problem. */
bool kernel_is_meant_for(const struct kernel *kernel, const struct problem *problem,
                         const struct facts *facts);

/* Whether the config gives just the kernel's knobs, and meets its constraints and a GPU's limits
 * on launches on this problem. The values need not be among those that the manifest lists. */
bool candidate_is_legal(const struct candidate *candidate, const struct problem *problem,
                        const struct facts *facts);

/* The part of candidate_is_legal that depends on the dims. It is kept for a stored winner, to test
 * quickly whether that may serve another shape of the same op, dtype and options. */
struct shape_constraints {
    const struct kernel *kernel; /* NULL if it is legal on none of them */
    uint64_t slots;      /* a bit for each that is read by a launch, or a constraint on the dims */
    struct value *knobs; /* the values of those that are knobs */
    size_t knob_count;
};

bool candidate_shape_constraints(const struct candidate *candidate, const struct problem *problem,
                                 const struct facts *facts, struct arena *arena,
                                 struct shape_constraints *terms, struct error *error);

/* This gives the same answer as candidate_is_legal, given the same facts. */
bool shape_constraints_hold(const struct shape_constraints *terms, const struct problem *problem,
                            const struct facts *facts);

bool candidate_work_bytes(const struct candidate *candidate, const struct problem *problem,
                          const struct facts *facts, size_t *bytes, struct error *error);

/* This is 0 for a kernel that packs nothing. */
bool candidate_packed_bytes(const struct candidate *candidate, const struct problem *problem,
                            const struct facts *facts, size_t *bytes, struct error *error);

/* Works out the GPU launches of a kernel that has any. */
bool candidate_launches(const struct candidate *candidate, const struct problem *problem,
                        const struct facts *facts, struct launches *launches, struct error *error);

static inline bool candidate_equal(const struct candidate *a, const struct candidate *b)
{
    return a->kernel == b->kernel && config_equal(&a->config, &b->config);
}

/* What a candidate with several threads on a CPU must gain over one without. Starting a team takes
 * about this much longer when the system puts its threads on cores that share no cache, which it
 * may do at any time. */
double candidate_thread_margin_us(const struct candidate *candidate);

/* Returns the value of its `threads` knob, or `otherwise` if it has none. */
int64_t candidate_threads(const struct candidate *candidate, int64_t otherwise);
