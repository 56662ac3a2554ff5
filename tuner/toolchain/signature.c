#include "tuner/toolchain/signature.h"

#include <stdlib.h>

#include "tuner/toolchain/toolchain.h"

/* C++ templates that compare an entry's parameters with a launch's arguments. A numeric type's code
 * is its size, negative for a floating type, and any other type has 0. As at a launch, an integer
 * may go to a narrower one. A buffer may be taken as vectors, such as float4. */
static const char launch_templates[] =
    "\n#line 1 \"" CALL_FILE "\"\n"
    "template <class hone_p> struct hone_code { enum { hone_is = 0 }; };\n"
    "template <class hone_p> struct hone_code<const hone_p> : hone_code<hone_p> {};\n"
    "#define HONE_CODE(hone_p, hone_sign) template <> struct hone_code<hone_p> "
    "{ enum { hone_is = hone_sign (int)sizeof(hone_p) }; };\n"
    "#define HONE_CODES(hone_p) HONE_CODE(signed hone_p, +) HONE_CODE(unsigned hone_p, +)\n"
    "HONE_CODE(float, -) HONE_CODE(double, -) HONE_CODE(bool, +) HONE_CODES(char) "
    "HONE_CODES(short) HONE_CODES(int) HONE_CODES(long) HONE_CODES(long long)\n"
    "#define HONE_P ((int)hone_code<hone_p>::hone_is)\n"
    "#define HONE_A ((int)hone_code<hone_a>::hone_is)\n"
    "#define HONE_IS(hone_x) { enum { hone_is = (hone_x) }; };\n"
    "template <class hone_p, class hone_a> struct hone_fits HONE_IS(HONE_P && HONE_A "
    "? HONE_P == HONE_A || (0 < HONE_P && HONE_P < HONE_A) : sizeof(hone_p) <= sizeof(hone_a))\n"
    "template <class hone_p, class hone_a> struct hone_fits<hone_p *, hone_a> HONE_IS(0)\n"
    "template <class hone_p, class hone_a> struct hone_fits<hone_p, hone_a *> HONE_IS(0)\n"
    "template <class hone_p, class hone_a> struct hone_fits<hone_p *, hone_a *> "
    "HONE_IS(!HONE_P || !HONE_A || HONE_P == HONE_A)\n"
    "struct hone_tensor_map { char hone_bytes[128]; };\n"
    "template <class hone_p, class hone_a> struct hone_takes HONE_IS(0)\n"
    "template <class... hone_as> struct hone_takes<void (*)(), void (*)(hone_as...)> HONE_IS(1)\n"
    "template <class hone_p, class... hone_ps, class hone_a, class... hone_as> "
    "struct hone_takes<void (*)(hone_p, hone_ps...), void (*)(hone_a, hone_as...)> "
    "HONE_IS((hone_fits<hone_p, hone_a>::hone_is && "
    "hone_takes<void (*)(hone_ps...), void (*)(hone_as...)>::hone_is))\n";

/* gfortran gives the place on a line of its own, before the quoted source and "Error:". */
static bool is_about_the_call(const char *message)
{
    const char *line = strstr(message, "error"), *in_fortran = strstr(message, "\nError: ");
    if (in_fortran && (!line || in_fortran < line))
        return memmem(message, (size_t)(in_fortran - message), CALL_FILE, strlen(CALL_FILE));
    while (line && line > message && line[-1] != '\n')
        line--;
    return (line && strncmp(line, CALL_FILE, strlen(CALL_FILE)) == 0) ||
           strstr(message, "in function `hone_entry'");
}

static void write_wanted(FILE *out, const struct op *op, const struct kernel *kernel)
{
    fprintf(out, "the signature does not match the %s %s: ", op->entry ? "prototype of" : "op",
            op->entry ? op->entry : op->name);
    kernel = kernel || op->check ? kernel : op->reference_kernel;
    if (kernel) {
        kernel->toolchain->write_signature_advice(out, kernel);
    } else if (op->check) {
        fprintf(out, "define EXACT_ROUNDS, int %s, and void prepare with no const and no message",
                op_signature(op, "check", ", int round, unsigned long seed, char *message").text);
    } else {
        fprintf(out, "define void %s; an init takes the same, with no const",
                op_signature(op, "reference", "").text);
    }
}

/* GCC warns of two things in hone's own command for Fortran, which are no concern of the user's. */
static void drop_line(char *message, const char *start)
{
    for (char *line, *end; (line = strstr(message, start)) && (end = strchr(line, '\n'));)
        memmove(line, end + 1, strlen(end + 1) + 1);
}

void signature_explain(const struct op *op, const struct kernel *kernel, char *message)
{
    drop_line(message, "cc1: warning: command-line option '-ffree-line-length-none'");
    drop_line(message, "f951: Warning: Reading file");
    bool is_init = !kernel && strstr(message, "conflicting types for 'init'");
    char explained[BUILD_MESSAGE_BYTES] = "";
    FILE *out = is_init || is_about_the_call(message)
                    ? fmemopen(explained, sizeof explained - 1, "w")
                    : NULL;
    if (!out)
        return;
    if (strstr(message, "at end of input") || strstr(message, "At end of source"))
        fputs("the source ends with a brace or a bracket still open", out);
    else
        write_wanted(out, op, kernel);
    fprintf(out, "\n%s", message);
    fclose(out);
    text_copy(message, BUILD_MESSAGE_BYTES, explained);
}

static void write_parameters(FILE *out, const struct problem *problem, const struct launch *launch,
                             bool with_names)
{
    for (size_t i = 0; i < launch->arg_count; i++) {
        size_t from = launch->args[i].from;
        fputs(i ? ", " : "", out);
        if (from == FROM_TENSOR_MAP) {
            fputs(with_names ? "CUtensorMap" : "hone_tensor_map", out);
            continue;
        }
        if (from >= FROM_WORK) {
            fputs(from == FROM_NUMBER ? "long" : with_names ? "void *work" : "void *", out);
            continue;
        }
        const struct arg *arg = &problem->op->args[from];
        fprintf(out, "%s %s%s", toolchain_type_name(&nvrtc_toolchain, arg->types[problem->dtype]),
                arg->role == ROLE_SCALAR ? "" : "*", with_names ? arg->name : "");
    }
}

bool signature_assert_launches(struct unit *unit, const struct problem *problem,
                               const struct launches *launches, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = allocated(text_stream_open(&text, &length), error);
    if (!out)
        return false;
    fprintf(out, "%s%s", unit->text, launch_templates);
    for (const struct launch *launch = launches->items; launch < launches->items + launches->count;
         launch++) {
        if (!source_mentions_entry(unit->text, launch->entry))
            continue;
        fprintf(out, "typedef hone_takes<decltype(&%s), void (*)(", launch->entry);
        write_parameters(out, problem, launch, false);
        fprintf(
            out,
            ")> hone_launch_%td;\nstatic_assert(hone_launch_%td::hone_is, \"%s is launched with (",
            launch - launches->items, launch - launches->items, launch->entry);
        write_parameters(out, problem, launch, true);
        fputs(")\");\n", out);
    }
    if (!text_stream_close(out, &text))
        return fail_memory(error);
    free(unit->text);
    unit->text = text;
    digest_add(&unit->key, text);
    return true;
}
