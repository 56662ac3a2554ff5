/* An op: what is computed. It is read from an op.json, and owns the signature, the way to check a
 * result, and the counts of flops and bytes. docs/kernels.md describes the file. */
#pragma once

#include "tuner/base/digest.h"
#include "tuner/catalog/manifest.h"
#include "tuner/catalog/type.h"

enum { MAX_DIMS = 8, MAX_OPTIONS = 8, MAX_ARGS = 32 };
enum { MAX_AXES = 8, MAX_OTHER_VALUES = 4, MAX_ALIGN = 4096 };

#define MAX_DIM INT32_MAX

/* This over a metric that is to be large stands for a time, and has the range of one. */
#define MAXIMIZED_SCALE 1e6

enum role { ROLE_IN, ROLE_OUT, ROLE_INOUT, ROLE_SCALAR };

/* These name the roles of buffers. The list ends with NULL. */
extern const char *const role_names[];

struct dim {
    char name[NAME_SIZE];
    const struct expr *fallback; /* its default; NULL if it must be given */
};

struct op_option {
    char name[NAME_SIZE];
    bool is_boolean;
    int64_t fallback;
};

/* A .npy file of the user's, known by its content. An empty id means that there is none. */
struct array_file {
    struct digest id;
    const char *path; /* It is NULL if the file was uploaded, and is only in the data cache. */
};

struct arg {
    char name[NAME_SIZE];
    char type_name[NAME_SIZE];    /* in C: T, one of the op's "types", or a fixed type */
    bool has_own_type;            /* it is one of the op's "types", and needs defining */
    enum type types[DTYPE_COUNT]; /* for each dtype */
    enum role role;
    const struct expr *amount; /* a buffer's count or a scalar's value; NULL to take `real` */
    double real;
    /* A buffer with a shape also has its count in `amount`, with the padding of its rows. */
    bool has_shape;
    const struct expr *shape[MAX_AXES];
    size_t axis_count;
    const struct expr *transposed;  /* If it is true, the last two axes swap. It may be NULL. */
    const struct expr *leading_dim; /* The elements from one row to the next. It may be NULL. */
    bool has_range;
    bool is_partial; /* The op's own check lets this output keep some of its elements. */
    double range[2]; /* the least and the greatest value of an input */
    const struct expr *range_exprs[2]; /* in their place, unless NULL */
    size_t align; /* the bytes to which callers align a buffer; 0 if none are promised */
    double also[MAX_OTHER_VALUES]; /* other values of a scalar that a finalist is checked with */
    size_t also_count;
    struct array_file data, answer; /* an input's values, and those that an output must get */
};

struct op {
    char name[NAME_SIZE];
    const struct catalog *catalog; /* This is the catalog that owns the op. */
    const char *description;
    const char **aliases; /* ends with NULL */
    enum origin origin;
    unsigned dtypes; /* a bit for each */
    struct dim dims[MAX_DIMS];
    size_t dim_count;
    size_t default_order[MAX_DIMS]; /* Each dim comes after those that its default reads. */
    struct op_option options[MAX_OPTIONS];
    size_t option_count;
    struct arg args[MAX_ARGS];
    size_t arg_count;
    /* A bit for each argument that stays the same from call to call, and for each dim that those
     * give. */
    uint32_t constant_args, constant_dims;
    const char *general;   /* the kernel that exported source falls back on; may be NULL */
    const char *entry;     /* the function that its "call" names; NULL if it has none */
    const char *reference; /* the text of a C source that defines `reference`; may be NULL */
    /* Without that, this kernel's default config says what is right. It is made of the op's
     * "reference", or else it is one of the op's own kernels, which the catalog sets. */
    const struct kernel *reference_kernel;
    bool has_reference_file, has_answers;
    bool returns;          /* Its last argument stands for the return value of its entry. */
    bool is_generated;     /* A client made it, and can send it again. */
    bool is_run_by_client; /* The three fields after this are only for such an op. */
    bool maximizes;        /* Its metric is to be large. */
    const char *metric;    /* the name of a figure that stands for the time; may be NULL */
    const char *checked;   /* the client's sentence on how it checks results */
    const char *check;     /* source text; NULL to compare with the reference */
    double tolerance;      /* as a share of each output element's size; negative if not given */
    const struct expr *flops, *bytes; /* may be NULL */
    struct digest digest;             /* of what is timed, and of how it is checked */
};

/* The op lives in the manifest's arena. */
struct op *op_load(const struct manifest *manifest, const cJSON *json);

/* A problem's variables take these slots in a scope, then its dims, then its options. */
enum { SLOT_DTYPE, SLOT_DTYPE_BYTES, SLOT_DIMS };
void op_extend_scope(const struct op *op, struct scope *scope);

static inline size_t op_slot_count(const struct op *op)
{
    return SLOT_DIMS + op->dim_count + op->option_count;
}

/* Whether results are compared with the default config of one of its kernels, for lack of a check,
 * a reference and answers. */
static inline bool op_trusts_default(const struct op *op)
{
    return !op->is_run_by_client && !op->check && !op->has_reference_file && !op->has_answers;
}

/* Whether the user's arrays hold it to the shape that they have. */
bool op_has_one_shape(const struct op *op);

/* Whether an argument's type follows the dtype, so that its sources need T. */
bool op_is_generic(const struct op *op);

/* Whether a dim or an option could have this name. */
bool op_may_name_variable(const char *name);

/* Whether a dim or an option has this name. */
bool op_has_variable(const struct op *op, const char *name);

/* Gives "function(long n, const T *x, T *y", then `more`, and then ")". */
struct signature {
    char text[MAX_ARGS * (2 * NAME_SIZE + 12)];
};
struct signature op_signature(const struct op *op, const char *function, const char *more);
