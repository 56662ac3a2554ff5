#include "tuner/export/isolate/words.h"

#include <stdint.h>
#include <string.h>

enum { MAX_CARRIERS = 1024, MAX_DEPTH = 32 };

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

enum grammar { GRAMMAR_C, GRAMMAR_UNEXPANDED, GRAMMAR_ATTRIBUTES, GRAMMAR_PRAGMA };

/* A macro that carries keywords into an attribute or a pragma, in its body or in an argument. */
struct carrier {
    struct token name;
    enum grammar grammar;
    bool in_body;
    size_t first_argument, last_argument;
};

struct scanner {
    word_visitor *visit; /* It is NULL during the first pass, which only finds the carriers. */
    void *context;
    struct token macro; /* The macro whose body is being read, if there is one. */
    struct lexer parameters;
    size_t depth;
    struct carrier carriers[MAX_CARRIERS];
    size_t carrier_count;
};

static void scan(struct scanner *scanner, struct lexer lexer, enum grammar grammar);

/* Takes the text up to the first `mark` that is outside any brackets, and passes over the mark. */
static struct lexer take_until(struct lexer *lexer, const char *mark)
{
    struct lexer taken = *lexer;
    size_t depth = 0;
    struct token token;
    while ((token = token_next(lexer)).kind && (depth > 0 || !token_is(token, mark))) {
        depth += token_is_among(token, WORDS("(", "["));
        depth -= depth > 0 && token_is_among(token, WORDS(")", "]"));
    }
    taken.end = token.text;
    return taken;
}

/* Takes what is inside the parentheses that come next. The text is empty if none do. */
static struct lexer take_arguments(struct lexer *lexer)
{
    if (!token_is(token_peek(*lexer), "("))
        return (struct lexer){lexer->at, lexer->at, false};
    token_next(lexer);
    return take_until(lexer, ")");
}

/* The inside of a string literal. */
static struct lexer unquoted(struct token string)
{
    size_t quotes = string.length >= 2 && *string.text == '"' ? 1 : 0;
    return (struct lexer){string.text + quotes, string.text + quotes * (string.length - 1), false};
}

static const struct carrier *find_carrier(const struct scanner *scanner, struct token name,
                                          bool in_body)
{
    for (size_t i = 0; i < scanner->carrier_count; i++)
        if (scanner->carriers[i].in_body == in_body &&
            token_compare(scanner->carriers[i].name, name) == 0)
            return &scanner->carriers[i];
    return NULL;
}

static void report(const struct scanner *scanner, struct token word, enum word_role role)
{
    if (scanner->visit && word.kind == TOKEN_WORD)
        scanner->visit(scanner->context, word, role);
}

/* The word may be a parameter of the macro that is being defined, or itself a macro. */
static void report_keyword(struct scanner *scanner, struct token word, enum grammar grammar)
{
    struct carrier carrier = {word, grammar, .in_body = true};
    struct lexer parameters = scanner->parameters;
    for (size_t i = 0; scanner->macro.kind && token_peek(parameters).kind; i++) {
        struct token parameter = token_peek(take_until(&parameters, ","));
        if (token_compare(parameter, word) == 0)
            carrier = (struct carrier){scanner->macro, grammar, false, i, i};
        else if (token_is(parameter, ".") && token_is(word, "__VA_ARGS__"))
            carrier = (struct carrier){scanner->macro, grammar, false, i, SIZE_MAX};
    }
    if (word.kind == TOKEN_WORD && scanner->carrier_count < MAX_CARRIERS &&
        !find_carrier(scanner, carrier.name, carrier.in_body))
        scanner->carriers[scanner->carrier_count++] = carrier;
    report(scanner, word, carrier.in_body ? WORD_KEYWORD : WORD_NAME);
}

static void scan_attribute(struct scanner *scanner, struct token name, struct lexer *rest)
{
    report_keyword(scanner, name, GRAMMAR_ATTRIBUTES);
    struct lexer arguments = take_arguments(rest);
    if (token_is_among(name, WORDS("alias", "__alias__", "ifunc", "__ifunc__"))) {
        scan(scanner, unquoted(token_peek(arguments)), GRAMMAR_UNEXPANDED);
        return;
    }
    if (token_is_among(name,
                       WORDS("mode", "__mode__", "format", "__format__", "access", "__access__")))
        report_keyword(scanner, token_next(&arguments), GRAMMAR_ATTRIBUTES);
    scan(scanner, arguments, GRAMMAR_C);
}

/* Whether a clause's arguments start with a keyword, as in schedule(dynamic, chunk) and in
 * reduction(max : greatest). */
static bool starts_with_keyword(struct token clause, struct lexer arguments)
{
    struct token first = token_next(&arguments), second = token_next(&arguments);
    if (token_is_among(clause, WORDS("schedule", "dist_schedule", "proc_bind", "default", "order",
                                     "bind", "defaultmap", "depend", "pack")))
        return true;
    if (token_is_among(clause, WORDS("reduction", "in_reduction", "task_reduction")))
        return token_is_among(first, WORDS("min", "max", "inscan", "task"));
    return token_is_among(clause, WORDS("if", "lastprivate", "map")) && token_is(second, ":");
}

static void scan_clause(struct scanner *scanner, struct token name, struct lexer *rest)
{
    report_keyword(scanner, name, GRAMMAR_PRAGMA);
    /* Only OpenMP's unroll has clauses. Another's count is an expression, in which compilers do not
     * expand macros. */
    if (token_is(name, "unroll") && !token_is_among(token_peek(*rest), WORDS("full", "partial"))) {
        scan(scanner, *rest, GRAMMAR_UNEXPANDED);
        rest->at = rest->end;
        return;
    }
    struct lexer arguments = take_arguments(rest);
    if (starts_with_keyword(name, arguments)) {
        report_keyword(scanner, token_next(&arguments), GRAMMAR_PRAGMA);
        bool has_second_keyword =
            token_is_among(name, WORDS("schedule", "order", "defaultmap"))
                ? token_is(token_peek(arguments), ":")
                : token_is(name, "reduction") && token_is(token_peek(arguments), ",");
        if (has_second_keyword) {
            token_next(&arguments);
            report_keyword(scanner, token_next(&arguments), GRAMMAR_PRAGMA);
        }
    }
    scan(scanner, arguments, GRAMMAR_C);
}

static void scan_pragma_operator(struct scanner *scanner, struct lexer operand)
{
    struct token first = token_peek(operand);
    if (first.kind == TOKEN_WORD) /* It is a macro that makes a string of its argument. */
        report(scanner, token_next(&operand), WORD_NAME);
    bool is_string = first.kind == TOKEN_OTHER && *first.text == '"';
    scan(scanner, is_string ? unquoted(first) : operand, GRAMMAR_PRAGMA);
}

static void scan_word_of_c(struct scanner *scanner, struct token word, struct lexer *rest)
{
    const struct carrier *carrier = find_carrier(scanner, word, false);
    report(scanner, word, WORD_NAME);
    if (token_is_among(word, WORDS("__attribute__", "__attribute"))) {
        scan(scanner, take_arguments(rest), GRAMMAR_ATTRIBUTES);
    } else if (token_is(word, "_Pragma")) {
        scan_pragma_operator(scanner, take_arguments(rest));
    } else if (carrier) {
        struct lexer arguments = take_arguments(rest);
        for (size_t i = 0; token_peek(arguments).kind; i++)
            scan(scanner, take_until(&arguments, ","),
                 i >= carrier->first_argument && i <= carrier->last_argument ? carrier->grammar
                                                                             : GRAMMAR_C);
    }
}

static void scan_directive(struct scanner *scanner, struct lexer rest)
{
    struct token verb = token_next(&rest);
    if (token_is(verb, "pragma")) {
        scan(scanner, rest, GRAMMAR_PRAGMA);
    } else if (token_is_among(verb, WORDS("if", "ifdef", "ifndef", "elif", "undef"))) {
        scan(scanner, rest, GRAMMAR_UNEXPANDED);
    } else if (token_is(verb, "define")) {
        struct token name = token_next(&rest);
        const struct carrier *carrier = find_carrier(scanner, name, true);
        report(scanner, name, WORD_UNEXPANDED_NAME);
        if (rest.at < rest.end && *rest.at == '(') {
            scanner->parameters = take_arguments(&rest);
            scan(scanner, scanner->parameters, GRAMMAR_C);
            scanner->macro = name;
        }
        scan(scanner, rest, carrier ? carrier->grammar : GRAMMAR_C);
        scanner->macro = (struct token){0};
    }
}

static void scan(struct scanner *scanner, struct lexer lexer, enum grammar grammar)
{
    bool may_nest = scanner->depth++ < MAX_DEPTH;
    struct token previous = {0};
    for (struct token token; (token = token_next(&lexer)).kind; previous = token) {
        /* A macro's body may be the inside of a clause, such as "dynamic, chunk". */
        bool is_operand = grammar == GRAMMAR_PRAGMA && token_is(previous, ",") &&
                          !token_is(token_peek(lexer), "(") && !token_is(token, "nowait");
        if (grammar == GRAMMAR_UNEXPANDED)
            report(scanner, token, WORD_UNEXPANDED_NAME);
        else if (!may_nest || is_operand)
            report(scanner, token, WORD_NAME);
        else if (token.kind == TOKEN_DIRECTIVE)
            scan_directive(scanner, token_directive(token));
        else if (token_is(token, "[") && token_is(token_peek(lexer), "["))
            scan(scanner, take_until(&lexer, "]"), GRAMMAR_ATTRIBUTES);
        else if (token.kind == TOKEN_WORD && grammar == GRAMMAR_ATTRIBUTES)
            scan_attribute(scanner, token, &lexer);
        else if (token.kind == TOKEN_WORD && grammar == GRAMMAR_PRAGMA)
            scan_clause(scanner, token, &lexer);
        else if (token.kind == TOKEN_WORD)
            scan_word_of_c(scanner, token, &lexer);
    }
    scanner->depth--;
}

void words_visit(const char *source, word_visitor *visit, void *context)
{
    struct lexer lexer = {source, source + strlen(source), true};
    struct scanner scanner = {.context = context};
    scan(&scanner, lexer, GRAMMAR_C);
    scanner.visit = visit;
    scan(&scanner, lexer, GRAMMAR_C);
}
