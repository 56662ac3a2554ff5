/* The adapter for C and C++. The source may take a buffer as an array of any rank, or as vectors or
 * structs, so buffers are passed without their types. The compiler is then asked whether the
 * elements are numbers of another kind or size, which would mean that the prototype is wrong. */
#include <ctype.h>

#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/cc.h"

/* The arguments are passed as they are if that compiles, so that a template can deduce their types.
 * Otherwise each array becomes an object that converts to any pointer, reference or span that fits.
 * No header is included, as the knobs' macros could break it. */
static const char cxx_templates[] =
    "template <class hone_e> struct hone_code { enum { hone_is = 0 }; };\n"
    "template <class hone_e> struct hone_code<const hone_e> : hone_code<hone_e> {};\n"
    "template <class hone_e, __SIZE_TYPE__ hone_n> struct hone_code<hone_e[hone_n]> : "
    "hone_code<hone_e> {};\n"
    "template <class hone_e, __SIZE_TYPE__ hone_n> struct hone_code<const hone_e[hone_n]> : "
    "hone_code<hone_e> {};\n"
    "#define HONE_CODE(hone_e, hone_sign) template <> struct hone_code<hone_e> "
    "{ enum { hone_is = hone_sign (int)sizeof(hone_e) }; };\n"
    "#define HONE_CODES(hone_e) HONE_CODE(signed hone_e, +) HONE_CODE(unsigned hone_e, +)\n"
    "HONE_CODE(float, -) HONE_CODE(double, -) HONE_CODE(bool, +) HONE_CODE(char, +) "
    "HONE_CODES(char) HONE_CODES(short) HONE_CODES(int) HONE_CODES(long) HONE_CODES(long long)\n"
    "#define HONE_IF(hone_x) char (*)[(hone_x) ? 1 : -1] = nullptr\n"
    "#define HONE_P ((int)hone_code<hone_p>::hone_is)\n"
    "#define HONE_A ((int)hone_code<hone_a>::hone_is)\n"
    "#define HONE_FITS (!HONE_P || !HONE_A || HONE_P == HONE_A)\n"
    "template <class hone_a, class...> struct hone_array {\n"
    "    hone_a *hone_at;\n"
    "    long hone_count;\n"
    "    template <class hone_p, HONE_IF(HONE_FITS)>\n"
    "    operator hone_p *() const { return (hone_p *)hone_at; }\n"
    "    template <class hone_p, HONE_IF(HONE_P && HONE_FITS)>\n"
    "    operator hone_p &() const { return *(hone_p *)hone_at; }\n"
    "    template <class hone_s, class hone_p = typename hone_s::element_type, "
    "HONE_IF(HONE_FITS)>\n"
    "    operator hone_s() const\n"
    "    {\n"
    "        if (hone_count < 0)\n"
    "            __builtin_trap();\n"
    "        return hone_s((hone_p *)hone_at, hone_count * sizeof(hone_a) / sizeof(hone_p));\n"
    "    }\n"
    "};\n";

/* A number type's code is its size, negative for a real, and any other type's is 0.
 * __builtin_classify_type gives 1 for an integer, 2 to 4 for their kin, and 8 for a real. */
static const char c_macros[] =
    "#define HONE_KIND(hone_e) __builtin_classify_type(*(hone_e *)0)\n"
    "#define HONE_CODE(hone_e) (HONE_KIND(hone_e) == 8 ? -(int)sizeof(hone_e) : "
    "HONE_KIND(hone_e) >= 1 && HONE_KIND(hone_e) <= 4 ? (int)sizeof(hone_e) : 0)\n"
    "#define HONE_ALIKE(hone_e, hone_f) (HONE_CODE(hone_e) == HONE_CODE(hone_f) || "
    "(HONE_CODE(hone_e) > 0 && HONE_CODE(hone_f) > 0))\n";

size_t adapter_arg_count(const struct kernel *kernel)
{
    return kernel->op->arg_count - (kernel->op->returns && kernel->entry);
}

static const char *type_of(const struct problem *problem, size_t index)
{
    return type_info(problem->op->args[index].types[problem->dtype])->c_name;
}

static const char *result_type(const struct kernel *kernel, const struct problem *problem)
{
    return adapter_returns(kernel) ? type_of(problem, kernel->op->arg_count - 1) : "void";
}

void adapter_write_prototype(FILE *out, const struct kernel *kernel, const struct problem *problem,
                             const char *name, bool with_work)
{
    fprintf(out, "%s %s(", result_type(kernel, problem), name);
    for (size_t i = 0; i < adapter_arg_count(kernel); i++) {
        enum role role = kernel->op->args[i].role;
        fprintf(out, "%s%s%s %shone_%zu", i ? ", " : "", role == ROLE_IN ? "const " : "",
                type_of(problem, i), role == ROLE_SCALAR ? "" : "*", i);
    }
    fputs(with_work ? ", void *hone_work)" : ")", out);
}

bool adapter_append_size(struct label *label, const struct op *op, const struct expr *size)
{
    const char *text = expr_text(size);
    if (strstr(text, "**"))
        return false;
    for (size_t length; *text; text += length) {
        size_t arg = 0;
        length = text_identifier_length(text);
        while (length && arg < op->arg_count &&
               !(op->args[arg].role == ROLE_SCALAR && strlen(op->args[arg].name) == length &&
                 strncmp(op->args[arg].name, text, length) == 0))
            arg++;
        if (length ? arg == op->arg_count : !strchr("0123456789+-*/() ", *text))
            return false;
        if (length)
            text_append(label->text, sizeof label->text, "hone_%zu", arg);
        else
            text_append(label->text, sizeof label->text, "%c", *text);
        length = length ? length : 1 + (*text == '/');
    }
    return true;
}

/* Moves past blanks and comments. */
static const char *skip_space(const char *at)
{
    for (const char *end = at; end; end = strncmp(at, "/*", 2) == 0   ? strstr(at, "*/")
                                          : strncmp(at, "//", 2) == 0 ? strchr(at, '\n')
                                                                      : NULL) {
        at = end + (end > at && *end == '*' ? 2 : 0);
        at += strspn(at, " \t\r\n");
    }
    return at;
}

/* Finds where each parameter starts in the function's definition. Returns false if there is no
 * definition with that many, as when a macro writes it. */
static bool find_parameters(const char *source, const char *name, size_t count, const char **starts)
{
    for (const char *at = source; (at = strstr(at, name)); at++) {
        const char *next = skip_space(at + strlen(name));
        if (*next != '(' || (at > source && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
            continue;
        size_t found = 0;
        for (int depth = 0; *next && *next != '#' && (found == 0 || depth > 0);
             next = skip_space(next + 1)) {
            depth += (*next == '(') - (*next == ')');
            if (depth == 1 && (*next == ',' || found == 0) && found++ < count)
                starts[found - 1] = skip_space(next + 1);
        }
        if (found == count && *next == '{')
            return true;
    }
    return false;
}

/* Gives the words of a parameter that name its type or that of its elements, or none if it is no
 * plain scalar, pointer or array. */
static struct label element_type(const char *parameter, bool is_scalar)
{
    struct label words = {""};
    size_t before_last = 0;
    const char *at = parameter;
    for (size_t length; (length = text_identifier_length(at)); at = skip_space(at + length)) {
        before_last = strlen(words.text);
        text_append(words.text, sizeof words.text, "%.*s ", (int)length, at);
    }
    if (is_scalar || *at == '[' || (*at == '(' && *skip_space(at + 1) != '*'))
        words.text[before_last] = '\0'; /* That was its name, or a macro that declares it. */
    if (!*at || !strchr(is_scalar ? ",)" : "*[(", *at) || source_mentions(words.text, "void") ||
        source_mentions(words.text, "struct") || source_mentions(words.text, "register") ||
        strstr(words.text, "__attribute"))
        *words.text = '\0';
    return words;
}

static void write_c_checks(FILE *out, const struct kernel *kernel, const struct problem *problem,
                           const char *const *starts, bool takes_its_place)
{
    for (size_t i = 0; i < adapter_arg_count(kernel); i++) {
        const struct arg *arg = &kernel->op->args[i];
        struct label own = element_type(starts[i], arg->role == ROLE_SCALAR);
        if (*own.text && arg->role != ROLE_SCALAR)
            fprintf(
                out,
                "    _Static_assert(!HONE_CODE(%1$s) || !HONE_CODE(%2$s) ||\n"
                "        HONE_CODE(%1$s) == HONE_CODE(%2$s), \"%3$s is not an array of %2$s\");\n",
                own.text, type_of(problem, i), arg->name);
        else if (*own.text && takes_its_place)
            fprintf(out, "    _Static_assert(HONE_ALIKE(%1$s, %2$s), \"%3$s is no %2$s\");\n",
                    own.text, type_of(problem, i), arg->name);
    }
}

/* In C++, `is_loose` passes each array as a hone_array. One whose size cannot be written there gets
 * a count of -1, and cannot be a span. In C, it passes each without its type. */
static void write_arguments(FILE *out, const struct kernel *kernel, const struct problem *problem,
                            bool is_loose)
{
    bool is_cxx = kernel->language == LANGUAGE_CXX;
    for (size_t i = 0; i < adapter_arg_count(kernel); i++) {
        const struct arg *arg = &kernel->op->args[i];
        bool is_typed = is_cxx || (!is_loose && arg->axis_count < 2);
        struct label count = {""};
        fputs(i ? ", " : "", out);
        if (arg->role == ROLE_SCALAR)
            fprintf(out, "hone_%zu", i);
        else if (is_cxx && is_loose)
            fprintf(out, "hone_array<%1$s, hone_as...>{(%1$s *)hone_%2$zu, (long)(%3$s)}",
                    type_of(problem, i), i,
                    adapter_append_size(&count, kernel->op, arg->amount) ? count.text : "-1");
        else
            fprintf(out, "(%s *)hone_%zu", is_typed ? type_of(problem, i) : "void", i);
    }
    fputs(kernel_takes_work(kernel) ? ", hone_work)" : ")", out);
}

static void write_start(FILE *out, const struct kernel *kernel, const struct problem *problem,
                        const char *name)
{
    fputs("static ", out);
    adapter_write_prototype(out, kernel, problem, name, kernel_takes_work(kernel));
    fputs("\n{\n", out);
}

static void write_call(FILE *out, const struct kernel *kernel, const struct problem *problem,
                       const char *function, const char *first, bool is_loose)
{
    fprintf(out, "    %s%s(%s", adapter_returns(kernel) ? "return " : "", function, first);
    write_arguments(out, kernel, problem, is_loose);
    fputs(";\n}\n", out);
}

static void write_cxx(FILE *out, const struct kernel *kernel, const struct problem *problem,
                      const char *entry, const char *name)
{
    fprintf(out, "%stemplate <class... hone_as> ", cxx_templates);
    write_start(out, kernel, problem, "hone_loosely");
    write_call(out, kernel, problem, entry, "", true);
    fprintf(out,
            "template <class... hone_as> static auto hone_forward(int, hone_as... hone_xs)\n"
            "    -> decltype((void)%1$s(hone_xs...), (%2$s)0) { %3$s%1$s(hone_xs...); }\n"
            "template <class... hone_as> static %2$s hone_forward(long, hone_as... hone_xs)\n"
            "    { return hone_loosely<hone_as...>(hone_xs...); }\n",
            entry, result_type(kernel, problem), adapter_returns(kernel) ? "return " : "");
    write_start(out, kernel, problem, name);
    write_call(out, kernel, problem, "hone_forward", "0, ", false);
}

void adapter_write_c(FILE *out, const struct kernel *kernel, const struct problem *problem,
                     const char *name, bool takes_its_place)
{
    const char *entry = kernel->entry ? kernel->entry : "kernel", *starts[MAX_ARGS + 1];
    fputs(CALL_HEADING "#pragma GCC diagnostic ignored \"-Wpedantic\"\n", out);
    if (kernel->language == LANGUAGE_CXX) {
        write_cxx(out, kernel, problem, entry, name);
        return;
    }
    bool is_found = find_parameters(kernel->source, entry,
                                    adapter_arg_count(kernel) + kernel_takes_work(kernel), starts);
    fputs(c_macros, out);
    if (is_found) /* A function that is only `inline` would otherwise have no code to call. */
        fprintf(out, "extern __typeof__(%1$s) %1$s;\n", entry);
    write_start(out, kernel, problem, name);
    if (is_found)
        write_c_checks(out, kernel, problem, starts, takes_its_place);
    if (takes_its_place) {
        fprintf(out, "    typedef __typeof__(%s(", entry);
        write_arguments(out, kernel, problem, is_found);
        fprintf(out,
                ") hone_result;\n    _Static_assert(%1$s(hone_result, %2$s), \"it returns no "
                "%2$s\");\n",
                adapter_returns(kernel) ? "HONE_ALIKE" : "__builtin_types_compatible_p",
                result_type(kernel, problem));
    }
    write_call(out, kernel, problem, entry, "", is_found);
}
