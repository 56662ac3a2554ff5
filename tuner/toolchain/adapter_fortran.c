/* The adapter for Fortran. It makes an ordinary call, so the compiler checks the arguments, and
 * passes each as the procedure declares it. Its lines suit both the free and the fixed form. */
#include <ctype.h>
#include <inttypes.h>
#include <stdarg.h>
#include <strings.h>

#include "tuner/toolchain/adapter.h"
#include "tuner/toolchain/signature.h"

enum { INDENT = 6, LAST_COLUMN = 72 };

/* What the source says of the procedure. */
struct procedure {
    char name[2 * NAME_SIZE];
    char module[2 * NAME_SIZE];  /* It is empty if the procedure is in none. */
    char binding[4 * NAME_SIZE]; /* This is its bind(c) clause, or is empty. */
    bool takes_values, is_function;
};

/* Reads one statement, with its continuation lines and without comments, and returns the rest. */
static const char *read_statement(const char *at, bool is_fixed, struct label *statement)
{
    *statement->text = '\0';
    for (bool goes_on = true; goes_on && *at;) {
        const char *end = strchrnul(at, '\n'), *next = *end ? end + 1 : end;
        bool is_comment = *at == '#' || (is_fixed && strchr("cC*", *at));
        const char *start = at + (is_fixed && *statement->text && end - at > INDENT ? INDENT : 0);
        int length = is_comment ? 0 : (int)strcspn(start, "!\r\n");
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

static struct procedure find_procedure(const struct kernel *kernel)
{
    struct procedure procedure = {0};
    struct label line;
    bool is_found = false, is_in_interface = false;
    text_copy(procedure.name, sizeof procedure.name, kernel->entry);
    for (const char *at = kernel->source; *at;) {
        char first[16] = "", second[sizeof procedure.module] = "", third[2];
        at = read_statement(at, kernel->language == LANGUAGE_FIXED_FORTRAN, &line);
        const char *statement = text_trim(line.text);
        int words = sscanf(statement, "%15s %95s %1s", first, second, third);
        bool ends = strcasecmp(first, "end") == 0;
        if (is_found &&
            (strcasestr(statement, "subroutine ") || strcasestr(statement, "function ")))
            break;
        if (is_found)
            procedure.takes_values |= strcasestr(statement, "value") != NULL;
        else if (strcasecmp(ends ? second : first, "interface") == 0)
            is_in_interface = !ends;
        else if (words == 2 && strcasecmp(first, "module") == 0)
            text_copy(procedure.module, sizeof procedure.module, second);
        else if ((ends && strcasecmp(second, "module") == 0) || strcasecmp(first, "endmodule") == 0)
            *procedure.module = '\0';
        else if (!is_in_interface)
            is_found = is_wanted(statement, kernel->entry, &procedure);
    }
    if (!is_found)
        *procedure.module = '\0';
    return procedure;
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
    for (; strlen(rest) > LAST_COLUMN - INDENT; rest += LAST_COLUMN - INDENT)
        fprintf(out, "     %c%.*s&\n", rest == text ? ' ' : '&', LAST_COLUMN - INDENT, rest);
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

/* Appends an axis's length in terms of the adapter's parameters, if it is simple enough. */
static bool append_extent(struct label *label, const struct op *op, const char *text)
{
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

/* An array has C's axes in reverse, so a procedure that asks for its shape is told the true one. */
static struct label shape_of(const struct op *op, const struct arg *arg)
{
    struct label label = {"("};
    bool ok = arg->axis_count > 0 && !arg->transposed && !arg->leading_dim;
    for (size_t axis = arg->axis_count; ok && axis-- > 0;) {
        ok = append_extent(&label, op, expr_text(arg->shape[axis]));
        text_append(label.text, sizeof label.text, axis ? ", " : ")");
    }
    return ok ? label : (struct label){"(*)"};
}

static void write_declarations(FILE *out, const struct kernel *kernel,
                               const struct problem *problem, bool takes_values)
{
    const struct op *op = kernel->op;
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        if (op->args[i].role == ROLE_SCALAR)
            write_statement(out, "%s%s :: hone_%zu", type_of(problem, i).text,
                            takes_values ? ", value" : "", i);
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        if (op->args[i].role != ROLE_SCALAR)
            write_statement(out, "%s :: hone_%zu%s", type_of(problem, i).text, i,
                            shape_of(op, &op->args[i]).text);
}

void adapter_write_fortran(FILE *out, const struct kernel *kernel, const struct problem *problem,
                           const char *name, int64_t threads)
{
    struct procedure procedure = find_procedure(kernel);
    struct label arguments = {""}, result = type_of(problem, kernel->op->arg_count - 1);
    bool returns = adapter_returns(kernel);
    const char *kind = returns ? "function" : "subroutine";
    for (size_t i = 0; i < adapter_arg_count(kernel); i++)
        text_append(arguments.text, sizeof arguments.text, "%shone_%zu", i ? ", " : "", i);
    fputs("#line 1 \"" CALL_FILE "\"\n", out);
    write_statement(out, "%s hone0_adapter(%s) bind(c, name='%s')", kind, arguments.text, name);
    if (*procedure.module)
        write_statement(out, "use %s, only: %s", procedure.module, procedure.name);
    if (threads)
        write_statement(out, "use omp_lib, only: omp_get_max_threads, omp_set_num_threads");
    write_declarations(out, kernel, problem, true);
    if (returns)
        write_statement(out, "%s :: hone0_adapter", result.text);
    if (!*procedure.module && (*procedure.binding || procedure.takes_values)) {
        write_statement(out, "interface");
        write_statement(out, "%s %s(%s)%s", kind, procedure.name, arguments.text,
                        procedure.binding);
        write_declarations(out, kernel, problem, procedure.takes_values);
        if (returns)
            write_statement(out, "%s :: %s", result.text, procedure.name);
        write_statement(out, "end %s", kind);
        write_statement(out, "end interface");
    } else if (!*procedure.module && returns) {
        write_statement(out, "%s, external :: %s", result.text, procedure.name);
    }
    /* A module declares its function's type, so that one's result can be left unchecked. */
    bool drops_result = !returns && procedure.is_function && *procedure.module;
    if (drops_result)
        write_statement(out, "complex(8), volatile :: hone_result");
    if (threads) {
        write_statement(out, "integer :: hone_threads");
        write_statement(out, "hone_threads = omp_get_max_threads()");
        write_statement(out, "call omp_set_num_threads(%" PRId64 ")", threads);
    }
    const char *call = drops_result ? "hone_result = " : "call ";
    write_statement(out, "%s%s(%s)", returns ? "hone0_adapter = " : call, procedure.name,
                    arguments.text);
    if (threads)
        write_statement(out, "call omp_set_num_threads(hone_threads)");
    write_statement(out, "end %s", kind);
}
