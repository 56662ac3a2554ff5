/* The adapter for Fortran. It makes an ordinary call, so the compiler checks the arguments, and
 * passes each as the procedure declares it. Its lines suit both the free and the fixed form. */
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <strings.h>

#include "tuner/catalog/source.h"
#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/signature.h"

enum { INDENT = 6, WIDTH = 72 - INDENT };

/* What the source says of the procedure. */
struct procedure {
    char name[2 * NAME_SIZE];
    char module[2 * NAME_SIZE];  /* It is empty if the procedure is in none. */
    char binding[4 * NAME_SIZE]; /* This is its bind(c) clause, or is empty. */
    struct label heading;
    const char *body; /* This is the source after the heading. */
    bool is_fixed, is_function;
};

/* Reads one statement, with its continuation lines and without comments, and returns the rest. */
static const char *read_statement(const char *at, bool is_fixed, struct label *statement)
{
    *statement->text = '\0';
    for (bool goes_on = true; goes_on && *at;) {
        const char *end = strchrnul(at, '\n'), *next = *end ? end + 1 : end;
        bool is_comment = *at == '#' || (is_fixed && strchr("cC*", *at));
        const char *start = at + (is_fixed && *statement->text && end - at > INDENT ? INDENT : 0);
        int length = is_comment ? 0 : (int)strcspn(start, is_fixed ? "!\r\n" : ";!\r\n");
        if (start[length] == ';')
            next = start + length + 1;
        text_append(statement->text, sizeof statement->text, "%.*s ", length, start);
        char *mark = strrchr(statement->text, '&');
        goes_on = is_fixed ? strspn(next, " ") == INDENT - 1 && !strchr("0\r\n", next[INDENT - 1])
                           : mark && !mark[1 + strspn(mark + 1, " \t")];
        while ((mark = strchr(statement->text, '&')))
            *mark = ' ';
        at = next;
    }
    return at;
}

/* Gives the name that a statement defines, if it starts a subroutine or a function. */
static bool read_heading(const char *statement, char *name)
{
    const char *keyword = strcasestr(statement, "subroutine ");
    keyword = keyword ? keyword : strcasestr(statement, "function ");
    return keyword && strncasecmp(statement, "end", strlen("end")) != 0 &&
           sscanf(keyword, "%*s %95[A-Za-z0-9_]", name) == 1;
}

/* The entry may be the procedure's name, or the one that its bind(c) gives it. */
static bool is_wanted(const char *statement, const char *entry, struct procedure *procedure)
{
    char name[sizeof procedure->name], label[sizeof name] = "";
    if (!read_heading(statement, name))
        return false;
    const char *end = strchr(statement, ')'), *binding = end ? strcasestr(end, "bind") : NULL;
    if (binding)
        sscanf(binding, "%*[^\"')]%*[\"']%95[A-Za-z0-9_]", label);
    if (strcasecmp(name, entry) != 0 && strcmp(label, entry) != 0)
        return false;
    text_copy(procedure->name, sizeof procedure->name, name);
    procedure->is_function = !strcasestr(statement, "subroutine ");
    if (binding)
        text_format(procedure->binding, sizeof procedure->binding,
                    *label ? " bind(c, name='%s')" : " bind(c)", label);
    return true;
}

static struct label in_lower_case(const char *text)
{
    struct label label;
    text_copy(label.text, sizeof label.text, text);
    for (char *at = label.text; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return label;
}

static struct procedure find_procedure(const struct kernel *kernel)
{
    struct procedure procedure = {.body = "",
                                  .is_fixed = kernel->language == LANGUAGE_FIXED_FORTRAN};
    struct label line;
    bool is_in_interface = false;
    text_copy(procedure.name, sizeof procedure.name, kernel->entry);
    for (const char *at = kernel->source; *at;) {
        char first[16] = "", second[sizeof procedure.module] = "", third[2];
        at = read_statement(at, procedure.is_fixed, &line);
        const char *statement = text_trim(line.text);
        int words = sscanf(statement, "%15s %95s %1s", first, second, third);
        bool ends = strcasecmp(first, "end") == 0;
        if (*procedure.module && words == 2 && strcasecmp(first, "interface") == 0 &&
            strcasecmp(second, kernel->entry) == 0)
            return procedure; /* The name is generic, and the compiler picks the procedure. */
        if (!is_in_interface && is_wanted(statement, kernel->entry, &procedure)) {
            text_copy(procedure.heading.text, sizeof procedure.heading.text, statement);
            procedure.body = at;
            return procedure;
        }
        if (strcasecmp(ends ? second : first, "interface") == 0)
            is_in_interface = !ends;
        else if (words == 2 && strcasecmp(first, "module") == 0)
            text_copy(procedure.module, sizeof procedure.module, second);
        else if ((ends && strcasecmp(second, "module") == 0) || strcasecmp(first, "endmodule") == 0)
            *procedure.module = '\0';
    }
    *procedure.module = '\0';
    return procedure;
}

static bool mentions(const char *text, const char *word)
{
    return *word && source_mentions(in_lower_case(text).text, in_lower_case(word).text);
}

static bool starts_with(const char *statement, const char *keywords)
{
    char word[NAME_SIZE];
    return sscanf(statement, " %47[A-Za-z0-9_]", word) == 1 && mentions(keywords, word);
}

/* Gives the procedure's next statement, and returns false at its end. */
static bool read_body(const struct procedure *procedure, const char **at, struct label *statement)
{
    if (!**at)
        return false;
    *at = read_statement(*at, procedure->is_fixed, statement);
    return !starts_with(statement->text, "contains end endsubroutine endfunction");
}

/* The length of the type at the start of a text: "real(dp)", "real*8" or "double precision". */
static int type_length(const char *text)
{
    if (!starts_with(text, "real integer complex double doubleprecision"))
        return 0;
    const char *at = text + strspn(text, " \t");
    at += text_identifier_length(at);
    at += strspn(at, " ");
    if (starts_with(text, "double"))
        at += text_identifier_length(at);
    else if (*at == '*')
        at += strspn(at, "* 0123456789");
    else
        for (int depth = 0; *at && (depth > 0 || *at == '('); at++)
            depth += (*at == '(') - (*at == ')');
    return (int)(at - text);
}

static struct label without_brackets(const char *text)
{
    struct label label = {""};
    for (int depth = 0; *text; text++) {
        depth += (*text == '(') - (*text == ')');
        text_append(label.text, sizeof label.text, "%c", depth > 0 ? ' ' : *text);
    }
    return label;
}

/* What a procedure says of one of its variables. */
struct declaration {
    struct label type; /* It is empty if the type is implicit, or no number's. */
    bool is_value, is_logical, is_character;
};

static struct declaration find_declaration(const struct procedure *procedure, const char *name)
{
    struct declaration found = {0};
    struct label line;
    for (const char *at = procedure->body; read_body(procedure, &at, &line);) {
        struct label bare = without_brackets(line.text);
        char *names = strstr(bare.text, "::");
        if ((!names && strchr(bare.text, '=')) || !mentions(names ? names : bare.text, name))
            continue;
        if (!*found.type.text)
            text_format(found.type.text, sizeof found.type.text, "%.*s", type_length(line.text),
                        line.text);
        found.is_logical |= starts_with(line.text, "logical");
        found.is_character |= starts_with(line.text, "character");
        if (names)
            *names = '\0';
        found.is_value |= names ? mentions(bare.text, "value") : starts_with(bare.text, "value");
    }
    return found;
}

static struct declaration find_argument(const struct procedure *procedure, size_t index)
{
    const char *list =
        strcasestr(procedure->heading.text, procedure->is_function ? "function " : "subroutine ");
    char name[2 * NAME_SIZE] = "";
    list = list ? strchr(list, '(') : NULL;
    for (size_t i = 0; list && i < index; i++)
        list = strchr(list + 1, ',');
    if (list)
        sscanf(list + 1, " %95[A-Za-z0-9_]", name);
    return find_declaration(procedure, name);
}

/* A function's type is in its heading, or is that of the variable that holds its result. */
static struct label find_result_type(const struct procedure *procedure)
{
    const char *at = procedure->heading.text, *result = strchrnul(at, ')');
    struct label type;
    char name[2 * NAME_SIZE];
    result = strcasestr(result, "result");
    if (!result || sscanf(result, "%*[^(]( %95[A-Za-z0-9_]", name) != 1)
        text_copy(name, sizeof name, procedure->name);
    while (starts_with(at, "pure impure elemental recursive")) {
        at += text_identifier_length(at);
        at += strspn(at, " \t");
    }
    text_format(type.text, sizeof type.text, "%.*s", type_length(at), at);
    return *type.text ? type : find_declaration(procedure, name).type;
}

/* Whether the preprocessor chooses among its statements, so that they cannot be read as they are.
 */
static bool has_branches(const struct procedure *procedure)
{
    struct label line;
    const char *end = procedure->body, *branch = strstr(end, "#if");
    while (read_body(procedure, &end, &line))
        continue;
    return branch && branch < end;
}

/* An ampersand in the 73rd column continues a line in the free form, and one in the sixth does in
 * the fixed form. */
__attribute__((format(printf, 2, 3))) static void write_statement(FILE *out, const char *format,
                                                                  ...)
{
    char text[4 * sizeof(struct label)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    const char *rest = text;
    for (int length = 0; strlen(rest) > WIDTH; rest += length) {
        const char *space = memrchr(rest, ' ', WIDTH);
        length = space ? (int)(space + 1 - rest) : WIDTH;
        fprintf(out, "     %c%-*.*s&\n", rest == text ? ' ' : '&', WIDTH, length, rest);
    }
    fprintf(out, "     %c%s\n", rest == text ? ' ' : '&', rest);
}

static struct label type_of(const struct problem *problem, size_t index)
{
    enum type type = problem->op->args[index].types[problem->dtype];
    const struct type_info *info = type_info(type);
    bool is_complex = type == TYPE_C64 || type == TYPE_C128;
    struct label label;
    text_format(label.text, sizeof label.text, "%s(%zu)",
                is_complex                             ? "complex"
                : info->is_integer || info->bytes == 2 ? "integer"
                                                       : "real",
                info->bytes / (is_complex ? 2 : 1));
    return label;
}

/* An array has C's axes in reverse, so a procedure that asks for its shape is told the true one. */
static struct label shape_of(const struct op *op, const struct arg *arg)
{
    struct label label = {"("};
    bool ok = arg->axis_count > 0 && !arg->transposed && !arg->leading_dim;
    for (size_t axis = arg->axis_count; ok && axis-- > 0;) {
        ok = adapter_append_size(&label, op, arg->shape[axis]);
        text_append(label.text, sizeof label.text, axis ? ", " : ")");
    }
    return ok ? label : (struct label){"(*)"};
}

/* Declares the parameters of the adapter, for a `procedure` that is NULL, or else those of the
 * procedure's interface. With the types as the source spells them, the compiler checks the call. */
static void write_declarations(FILE *out, const struct kernel *kernel,
                               const struct problem *problem, const struct procedure *procedure)
{
    const struct op *op = kernel->op;
    for (int are_arrays = 0; are_arrays < 2; are_arrays++) /* Their sizes read the scalars. */
        for (size_t i = 0; i < adapter_arg_count(kernel); i++) {
            if (are_arrays == (op->args[i].role == ROLE_SCALAR))
                continue;
            struct declaration own =
                procedure ? find_argument(procedure, i) : (struct declaration){.is_value = true};
            if (!procedure || !*own.type.text || has_branches(procedure))
                own.type = type_of(problem, i);
            write_statement(out, "%s%s :: hone_%zu%s", own.type.text,
                            own.is_value && !are_arrays ? ", value" : "", i,
                            are_arrays ? shape_of(op, &op->args[i]).text : "");
        }
}

/* Declares a procedure that is in no module, after those of its own statements that its types may
 * depend on. It gets an interface only if it needs one. */
static void write_external(FILE *out, const struct kernel *kernel, const struct problem *problem,
                           const struct procedure *procedure, const char *arguments)
{
    const char *kind = procedure->is_function ? "function" : "subroutine";
    bool needs_interface = *procedure->binding, is_plain = !has_branches(procedure);
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        needs_interface |= find_argument(procedure, i).is_value;
    if (needs_interface) {
        write_statement(out, "interface");
        write_statement(out, "%s %s(%s)%s", kind, procedure->name, arguments, procedure->binding);
    }
    struct label line, result = find_result_type(procedure);
    bool needs_types = is_plain && (needs_interface || procedure->is_function);
    for (const char *at = procedure->body; needs_types && read_body(procedure, &at, &line);)
        if (starts_with(line.text, "use implicit") ||
            (starts_with(line.text, "integer") && mentions(line.text, "parameter")))
            write_statement(out, "%s", line.text);
    if (adapter_returns(kernel) && (!*result.text || !is_plain))
        result = type_of(problem, adapter_arg_count(kernel));
    if (*result.text)
        write_statement(out, "%s :: %s", result.text, procedure->name);
    if (!needs_interface) {
        write_statement(out, "external %s", procedure->name);
        return;
    }
    write_declarations(out, kernel, problem, procedure);
    write_statement(out, "end %s", kind);
    write_statement(out, "end interface");
}

/* C has an integer where a procedure without bind(c) has a logical or a character. */
static struct label actual_arguments(const struct kernel *kernel, const struct procedure *procedure)
{
    struct label list = {""};
    for (size_t i = 0; i < adapter_arg_count(kernel); i++) {
        struct declaration own = {0};
        if (kernel->op->args[i].role == ROLE_SCALAR && !*procedure->binding)
            own = find_argument(procedure, i);
        text_append(list.text, sizeof list.text,
                    own.is_logical     ? "%shone_%zu /= 0"
                    : own.is_character ? "%sachar(hone_%zu)"
                                       : "%shone_%zu",
                    i ? ", " : "", i);
    }
    return list;
}

void adapter_write_fortran(FILE *out, const struct kernel *kernel, const struct problem *problem,
                           const char *name, int64_t threads)
{
    struct procedure procedure = find_procedure(kernel);
    struct label arguments = {""};
    bool returns = adapter_returns(kernel), drops_result = !returns && procedure.is_function;
    const char *kind = returns ? "function" : "subroutine";
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        text_append(arguments.text, sizeof arguments.text, "%shone_%zu", i ? ", " : "", i);
    fputs("#line 1 \"" CALL_FILE "\"\n", out);
    write_statement(out, "%s hone0_adapter(%s) bind(c, name='%s')", kind, arguments.text, name);
    if (threads)
        write_statement(out, "use omp_lib, only: omp_get_max_threads, omp_set_num_threads");
    if (*procedure.module)
        write_statement(out, "use %s, only: %s", procedure.module, procedure.name);
    else
        write_external(out, kernel, problem, &procedure, arguments.text);
    write_declarations(out, kernel, problem, NULL);
    if (returns)
        write_statement(out, "%s :: hone0_adapter",
                        type_of(problem, adapter_arg_count(kernel)).text);
    if (drops_result)
        write_statement(out, "complex(8), volatile :: hone_result");
    if (threads) {
        write_statement(out, "integer :: hone_threads");
        write_statement(out, "hone_threads = omp_get_max_threads()");
        write_statement(out, "call omp_set_num_threads(%" PRId64 ")", threads);
    }
    const char *call = drops_result ? "hone_result = " : "call ";
    write_statement(out, "%s%s(%s)", returns ? "hone0_adapter = " : call, procedure.name,
                    actual_arguments(kernel, &procedure).text);
    if (threads)
        write_statement(out, "call omp_set_num_threads(hone_threads)");
    write_statement(out, "end %s", kind);
}
