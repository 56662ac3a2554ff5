/* A toolchain is one way to turn a kernel's source into a module: which flags a manifest may give,
 * what text is put around the source, and which command compiles it. A kernel gets its toolchain
 * when it is loaded. Toolchains are constant, so any thread may use them.
 *
 * To add one, write a file like nvrtc.c and give it a row in toolchain.c. Its kernels can be
 * exported once it also has a struct export_format (tuner/export/format.h). */
#pragma once

#include "tuner/build/argv.h"
#include "tuner/toolchain/compiler.h"

/* What toolchains need to know of the device that they compile for. It borrows all that it points
 * to. */
struct build_target {
    const struct compiler *compiler; /* This is the host's, on every device. */
    const char *const *host_flags;   /* That compiler gets these after a kernel's. May be NULL. */

    /* These are set only for an NVIDIA GPU. */
    const char *cuda_program;
    const struct toolkit *toolkit;
    int compute_capability;
};

/* What a unit is made of. */
struct unit_source {
    const struct build_target *target;
    const struct candidate *candidate; /* It is NULL for an op's own C, and for hone's. */
    const struct problem *problem;     /* It may then be NULL too. */
    /* For a candidate that is built as its op's reference: the bytes of `work` that it needs. */
    const size_t *reference_work_bytes;
    const char *const *flags; /* toolchain_set_command sets these to the candidate's. */
};

struct toolchain {
    /* Whether it compiles this kernel, if no earlier row does. It is NULL in the last row. */
    bool (*accepts)(const struct kernel *kernel);

    /* Fails if a compiler that the kernel needs is not installed. May be NULL. */
    bool (*is_installed)(const struct build_target *target, const struct kernel *kernel,
                         struct error *error);

    /* The flags that a manifest may give, as flags_check takes them. */
    const char *const *flag_patterns;
    const char *flag_advice;

    /* The names of those types that its language spells otherwise than C does. */
    const char *type_names[TYPE_COUNT];
    /* Writes the definitions that the problem's types need, which a file may have only once. */
    void (*write_types)(FILE *out, const struct problem *problem);
    /* Writes the macros that stand for the problem's dtype. May be NULL. */
    void (*write_dtype_macros)(FILE *out, const struct problem *problem);
    /* Writes the whole text that is compiled. Configs that differ only in run-time knobs give the
     * same text, and so do all shapes, unless the kernel is specialized. */
    void (*write_text)(FILE *out, const struct candidate *candidate, const struct problem *problem);
    /* Tells the user how to mend a kernel whose function does not take the op's arguments. */
    void (*write_signature_advice)(FILE *out, const struct kernel *kernel);

    /* Adds the words of the command that builds the unit, and any other files that it reads, and
     * adds the compiler's identity to the unit's key. The command lists the files that it reads in
     * UNIT_DEPENDENCIES. */
    void (*add_command)(struct argv *argv, struct unit *unit, const struct unit_source *source);
    /* Gives the compilers' names and versions, as a winner records them, in VERSION_SIZE bytes. */
    void (*version)(const struct build_target *target, const struct kernel *kernel, char *version);
};

/* The host's C compiler, for a source that defines `kernel`; the host's compilers, for any other
 * source for the CPU; NVIDIA's compiler library, for a source with launches; and nvcc, for a CUDA
 * source whose entry is a host function. */
extern const struct toolchain cc_toolchain, entry_toolchain, nvrtc_toolchain, nvcc_toolchain;

/* Sets the kernel's toolchain, and fails if that does not allow its flags or its libraries. This
 * is for `choose_toolchain` in struct catalog_sources. */
bool toolchain_choose(struct kernel *kernel, struct error *error);

const char *toolchain_type_name(const struct toolchain *toolchain, enum type type);

/* The text that is compiled for a candidate, or with NULL for the op's own code. The caller frees
 * it. It is NULL if memory runs out. */
char *toolchain_text(const struct candidate *candidate, const struct problem *problem,
                     struct error *error);

/* Gives a unit that has its text its command and its key. Fails only if memory runs out. */
bool toolchain_set_command(const struct toolchain *toolchain, struct unit_source source,
                           struct unit *unit, struct error *error);

/* Gives a unit the text and the command that make a candidate on the CPU its op's reference. */
bool entry_reference_unit(struct unit_source source, struct unit *unit, struct error *error);

/* Makes a unit with no code that is linked with all the kernel's libraries, so that loading it
 * shows which files those are. The caller frees the unit, also on failure. */
bool cc_link_only_unit(const struct build_target *target, const struct kernel *kernel,
                       struct unit *unit, struct error *error);

/* Writes the op's reference or check, as a text that exports a struct op_module. */
void cc_write_op(FILE *out, const struct problem *problem);
