/* The adapter for C and C++. The source may take a buffer as an array of any rank, or as vectors or
 * structs, so buffers are passed without their types. The compiler is then asked whether the
 * elements are numbers of another kind or size, which would mean that the prototype is wrong. */
#include <ctype.h>

#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/cc.h"

/* The arguments are passed as they are if that compiles, so that a template can deduce their types.
 * Otherwise each pointer becomes an object that converts to any pointer that fits. No header is
 * included, as the knobs' macros could break it. */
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
    "template <class hone_a> struct hone_pointer {\n"
    "    hone_a *hone_at;\n"
    "    template <class hone_p, char (*)[!hone_code<hone_p>::hone_is || "
    "!hone_code<hone_a>::hone_is ||\n"
    "        (int)hone_code<hone_p>::hone_is == (int)hone_code<hone_a>::hone_is ? 1 : -1] = "
    "nullptr>\n"
    "    operator hone_p *() const { return (hone_p *)hone_at; }\n"
    "};\n"
    "template <class hone_a> static hone_a hone_loose(hone_a hone_x) { return hone_x; }\n"
    "template <class hone_a> static hone_pointer<hone_a> hone_loose(hone_a *hone_x) { return "
    "{hone_x}; }\n";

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

/* Gives the words of a parameter that name its elements' type, or none if it is no plain pointer
 * or array. */
static struct label element_type(const char *parameter)
{
    struct label words = {""};
    size_t before_last = 0;
    const char *at = parameter;
    for (size_t length; (length = text_identifier_length(at)); at = skip_space(at + length)) {
        before_last = strlen(words.text);
        text_append(words.text, sizeof words.text, "%.*s ", (int)length, at);
    }
    if (*at == '[' || (*at == '(' && *skip_space(at + 1) != '*'))
        words.text[before_last] = '\0'; /* That was its name, or a macro that declares it. */
    if (!*at || !strchr("*[(", *at) || source_mentions(words.text, "void") ||
        source_mentions(words.text, "struct") || strstr(words.text, "__attribute"))
        *words.text = '\0';
    return words;
}

/* __builtin_classify_type gives 1 for an integer, 2 to 4 for their kin, and 8 for a real. */
static void write_c_checks(FILE *out, const struct kernel *kernel, const struct problem *problem,
                           const char *const *starts)
{
    for (size_t i = 0; i < adapter_arg_count(kernel); i++) {
        struct label element = element_type(starts[i]);
        if (kernel->op->args[i].role == ROLE_SCALAR || !*element.text)
            continue;
        fprintf(out,
                "    _Static_assert(!HONE_CODE(%1$s) || !HONE_CODE(%2$s) ||\n"
                "        HONE_CODE(%1$s) == HONE_CODE(%2$s), \"%3$s is not an array of %2$s\");\n",
                element.text, type_of(problem, i), kernel->op->args[i].name);
    }
}

static void write_arguments(FILE *out, const struct kernel *kernel, const struct problem *problem,
                            bool keeps_types)
{
    for (size_t i = 0; i < adapter_arg_count(kernel); i++) {
        const struct arg *arg = &kernel->op->args[i];
        bool is_typed = kernel->language == LANGUAGE_CXX || (keeps_types && arg->axis_count < 2);
        fputs(i ? ", " : "", out);
        if (arg->role != ROLE_SCALAR)
            fprintf(out, "(%s *)", is_typed ? type_of(problem, i) : "void");
        fprintf(out, "hone_%zu", i);
    }
    fputs(kernel_takes_work(kernel) ? ", hone_work);\n}\n" : ");\n}\n", out);
}

void adapter_write_c(FILE *out, const struct kernel *kernel, const struct problem *problem,
                     const char *name)
{
    const char *entry = kernel->entry ? kernel->entry : "kernel", *starts[MAX_ARGS + 1];
    const char *result = result_type(kernel, problem),
               *gives = adapter_returns(kernel) ? "return " : "";
    bool is_cxx = kernel->language == LANGUAGE_CXX;
    bool is_found =
        !is_cxx && find_parameters(kernel->source, entry,
                                   adapter_arg_count(kernel) + kernel_takes_work(kernel), starts);
    fputs(CALL_HEADING, out);
    if (is_cxx)
        fprintf(
            out,
            "%1$stemplate <class... hone_as> static auto hone_forward(int, hone_as... hone_xs)\n"
            "    -> decltype((void)%2$s(hone_xs...), (%3$s)0) { %4$s%2$s(hone_xs...); }\n"
            "template <class... hone_as> static %3$s hone_forward(long, hone_as... hone_xs)\n"
            "    { %4$s%2$s(hone_loose(hone_xs)...); }\n",
            cxx_templates, entry, result, gives);
    else
        fputs("#define HONE_KIND(hone_e) __builtin_classify_type(*(hone_e *)0)\n"
              "#define HONE_CODE(hone_e) (HONE_KIND(hone_e) == 8 ? -(int)sizeof(hone_e) : "
              "HONE_KIND(hone_e) >= 1 && HONE_KIND(hone_e) <= 4 ? (int)sizeof(hone_e) : 0)\n",
              out);
    fputs("static ", out);
    adapter_write_prototype(out, kernel, problem, name, kernel_takes_work(kernel));
    fputs("\n{\n", out);
    if (is_found)
        write_c_checks(out, kernel, problem, starts);
    fprintf(out, "    %s%s(%s", gives, is_cxx ? "hone_forward" : entry, is_cxx ? "0, " : "");
    write_arguments(out, kernel, problem, !is_found);
}
