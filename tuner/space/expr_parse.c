/* Parses an expression by recursive descent, with a function for each of Python's levels of
 * precedence. After the first error the parser sees no more text, so every function soon returns,
 * with a node that is never used. Lists and single values are told apart here, so evaluation cannot
 * mix them. */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>

#include "tuner/base/spelling.h"
#include "tuner/space/expr_tree.h"

enum { MAX_LENGTH = 2000, MAX_DEPTH = 40 };

enum { MAX_LOOP_ITEMS = 4096 };

struct parser {
    const char *at;
    const struct scope *scope;
    struct arena *arena;
    struct error *error;
    const char *failed_at;   /* It is NULL until there is an error. */
    struct expr_node unused; /* It stands for every node that is made after an error. */
    uint64_t slots;
    bool has_reals;
    int depth;
    /* The text up to `copied`, with each named expression written out. */
    char expanded[MAX_LENGTH + 1];
    const char *copied;
};

struct function {
    const char *name;
    enum node_kind kind;
    int least, most; /* arguments */
};

static const struct function functions[] = {
    {"min", NODE_MIN, 1, MAX_LENGTH},
    {"max", NODE_MAX, 1, MAX_LENGTH},
    {"ceil_div", NODE_CEIL_DIV, 2, 2},
    {"range", NODE_RANGE, 1, 3},
};

static struct expr_node *parse_conditional(struct parser *parser);
static struct expr_node *parse_signed(struct parser *parser);

/* Ends the parse, once the error is set. */
static struct expr_node *stop(struct parser *parser)
{
    if (!parser->failed_at)
        parser->failed_at = parser->at;
    parser->at = "";
    return &parser->unused;
}

__attribute__((format(printf, 2, 3))) static struct expr_node *refuse(struct parser *parser,
                                                                      const char *format, ...)
{
    struct label reason;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason.text, sizeof reason.text, format, arguments);
    va_end(arguments);
    if (!parser->failed_at)
        error_set(parser->error, ERROR_INVALID, NULL, "%s", reason.text);
    return stop(parser);
}

static bool accept(struct parser *parser, const char *token)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
    size_t length = strlen(token);
    bool part_of_word =
        isalpha((unsigned char)*token) && text_identifier_length(parser->at) != length;
    if (part_of_word || strncmp(parser->at, token, length) != 0)
        return false;
    parser->at += length;
    return true;
}

static struct expr_node *make(struct parser *parser, struct expr_node node)
{
    struct expr_node *copy =
        parser->failed_at ? NULL : arena_array(parser->arena, 1, sizeof node, parser->error);
    return copy ? memcpy(copy, &node, sizeof node) : stop(parser);
}

static struct expr_node *make_integer(struct parser *parser, int64_t number)
{
    return make(parser, (struct expr_node){NODE_CONSTANT, .constant.number = number});
}

static struct expr_node *single(struct parser *parser, struct expr_node *node)
{
    return node->is_list ? refuse(parser, "a list cannot stand here: give a single value") : node;
}

static struct expr_node *all_single(struct parser *parser, struct expr_node *node)
{
    for (struct expr_node *item = node->operands; item && !parser->failed_at; item = item->next)
        single(parser, item);
    return node;
}

static struct expr_node *make_binary(struct parser *parser, enum node_kind kind,
                                     struct expr_node *left, struct expr_node *right)
{
    bool joins_lists = kind == NODE_ADD && left->is_list && right->is_list;
    left->next = right;
    struct expr_node *node =
        make(parser, (struct expr_node){kind, .is_list = joins_lists, .operands = left});
    return joins_lists ? node : all_single(parser, node);
}

/* Links items at `tail`, up to the closing bracket, and returns their number. */
static int parse_items(struct parser *parser, struct expr_node **tail, const char *closer)
{
    int count = 0;
    for (bool more = true; !parser->failed_at && !accept(parser, closer); count++) {
        *tail =
            more ? parse_conditional(parser) : refuse(parser, "expected \",\" or \"%s\"", closer);
        tail = &(*tail)->next;
        more = accept(parser, ",");
    }
    return count;
}

/* `first` is an item that was read already, or NULL. */
static struct expr_node *parse_list(struct parser *parser, struct expr_node *first,
                                    const char *closer)
{
    struct expr_node list = {NODE_LIST, .is_list = true, .operands = first};
    parse_items(parser, first ? &first->next : &list.operands, closer);
    return all_single(parser, make(parser, list));
}

static struct expr_node *parse_call(struct parser *parser, const struct function *function)
{
    if (!accept(parser, "("))
        return refuse(parser, "expected \"(\" after the name of a function");
    struct expr_node call = {function->kind, .is_list = function->kind == NODE_RANGE};
    int count = parse_items(parser, &call.operands, ")");
    if (count < function->least || count > function->most)
        return refuse(parser, "%s cannot take %d arguments", function->name, count);
    bool takes_lists = function->kind == NODE_MIN || function->kind == NODE_MAX;
    return takes_lists ? make(parser, call) : all_single(parser, make(parser, call));
}

/* Adds the text before `at`, and then `insertion`, to the expanded text. Its limit also bounds the
 * time and the stack that an evaluation takes, however often names use other names. */
static void expand(struct parser *parser, const char *insertion, bool in_brackets)
{
    if (!text_append(parser->expanded, sizeof parser->expanded, in_brackets ? "%.*s(%s)" : "%.*s%s",
                     (int)(parser->at - parser->copied), parser->copied, insertion))
        refuse(
            parser,
            "with the names from \"let\" written out, an expression may have at most %d characters",
            MAX_LENGTH);
}

static struct expr_node *parse_let(struct parser *parser, const struct named_expr *let)
{
    for (size_t slot = parser->scope->count; slot < MAX_VARIABLES; slot++)
        if (let->expr->slots >> slot & 1)
            return refuse(parser, "\"%s\" reads \"%s\", which has no value yet at this place",
                          let->name, parser->scope->names[slot]);
    const struct expr_node *root = let->expr->root;
    bool is_atom = !root->operands || root->kind >= NODE_CEIL_DIV; /* or a call, or a list */
    bool is_whole = parser->at == parser->copied && strcmp(parser->at, let->name) == 0;
    expand(parser, let->expr->text, !is_atom && !is_whole);
    accept(parser, let->name);
    parser->slots |= let->expr->slots;
    parser->has_reals |= let->expr->has_reals;
    parser->copied = parser->at;
    return make(parser, *root);
}

static struct expr_node *parse_variable(struct parser *parser)
{
    const struct scope *scope = parser->scope;
    char word[NAME_SIZE + 1];
    text_format(word, sizeof word, "%.*s", (int)text_identifier_length(parser->at), parser->at);
    if (scope_let(scope, word))
        return parse_let(parser, scope_let(scope, word));
    for (size_t slot = scope->count; slot-- > 0;) {
        if (strcmp(scope->names[slot], word) != 0)
            continue;
        parser->slots |= UINT64_C(1) << slot;
        parser->at += strlen(word);
        return make(parser, (struct expr_node){NODE_VARIABLE, .slot = slot});
    }
    struct spelling spelling = {.word = word};
    for (size_t slot = scope->count; slot-- > 0;)
        spelling_offer(&spelling, scope->names[slot]);
    for (size_t i = 0; i < scope->let_count; i++)
        spelling_offer(&spelling, scope->lets[i].name);
    for (size_t i = 0; i < LENGTH(functions); i++)
        spelling_offer(&spelling, functions[i].name);
    spelling_error(parser->error, &spelling, NULL, "name");
    return stop(parser);
}

static struct expr_node *make_constant(struct parser *parser, struct value value)
{
    parser->has_reals |= value_is_real(&value, NULL);
    return make(parser, (struct expr_node){NODE_CONSTANT, .constant = value});
}

static struct expr_node *parse_number(struct parser *parser)
{
    char *end = NULL;
    errno = 0;
    bool is_hex = parser->at[0] == '0' && tolower((unsigned char)parser->at[1]) == 'x';
    struct value value = {.number = strtoll(parser->at, &end, is_hex ? 16 : 10)};
    if (!is_hex && *end && strchr(".eE", *end)) {
        double real = strtod(parser->at, &end);
        value = errno == ERANGE ? value : value_of_real(real);
    }
    if (errno == ERANGE)
        return refuse(parser, "the number does not fit 64 bits");
    if (*end == '.' || isalpha((unsigned char)*end))
        return refuse(parser, "a number has only digits, with no suffix");
    parser->at = end;
    return make_constant(parser, value);
}

static struct expr_node *parse_quoted_text(struct parser *parser)
{
    const char *text = parser->at + 1, *end = strchr(text, *parser->at);
    struct value value;
    if (!end || !value_of_text(&value, text, (size_t)(end - text)))
        return refuse(parser, "quotes must hold up to %d bytes with no backslash, as in 'float4'",
                      VALUE_TEXT_SIZE - 1);
    parser->at = end + 1;
    return make_constant(parser, value);
}

/* Finds a word outside any quotes and inner brackets. Without it, gives the bracket that closes the
 * present list, or the end of the text. */
static const char *find_in_list(const char *at, const char *word)
{
    for (int depth = 0; *at && (depth > 0 || *at != ']'); at++) {
        size_t length = text_identifier_length(at);
        if (depth == 0 && length > 0 && length == strlen(word) && strncmp(at, word, length) == 0)
            break;
        depth += (*at == '(' || *at == '[') - (*at == ')' || *at == ']');
        if ((*at == '\'' || *at == '"') && strchr(at + 1, *at))
            at = strchr(at + 1, *at);
        at += length > 0 ? length - 1 : 0;
    }
    return at;
}

/* Parses the text between two places as an expression of its own, which sees only `variable`. */
static const struct expr *parse_piece(struct parser *parser, const char *start, const char *end,
                                      const char *variable)
{
    struct scope *scope = arena_array(parser->arena, 1, sizeof *scope, parser->error);
    char *text = arena_array(parser->arena, (size_t)(end - start) + 1, 1, parser->error);
    if (!scope || !text)
        return NULL;
    scope->names[0] = variable;
    scope->count = variable != NULL;
    memcpy(text, start, (size_t)(end - start));
    return expr_parse(parser->arena, text, scope, parser->error);
}

/* [ITEM for NAME in LIST if CONDITION] is worked out here, and becomes a list of constants. */
static struct expr_node *parse_comprehension(struct parser *parser, const char *loop)
{
    const char *start = parser->at, *end = find_in_list(loop, "");
    char name[NAME_SIZE];
    int length = 0;
    if (sscanf(loop, "for %47[A-Za-z0-9_] in%n", name, &length) != 1 || length == 0 ||
        *end != ']' || find_in_list(loop + length, "for") != end ||
        memmem(start, (size_t)(loop - start), " for ", strlen(" for ")))
        return refuse(parser, "expected one loop, as in [2 ** i for i in range(5)]");
    const char *filter = find_in_list(loop + length, "if");
    struct value *values = allocated(calloc(MAX_LOOP_ITEMS, sizeof *values), parser->error);
    const struct expr *item = values ? parse_piece(parser, start, loop, name) : NULL;
    const struct expr *items = item ? parse_piece(parser, loop + length, filter, NULL) : NULL;
    const struct expr *condition =
        items && filter < end ? parse_piece(parser, filter + strlen("if"), end, name) : NULL;
    struct expr_node list = {NODE_LIST, .is_list = true}, **tail = &list.operands;
    size_t count = 0;
    bool ok = items && (condition || filter == end) &&
              expr_values(items, NULL, values, MAX_LOOP_ITEMS, &count, parser->error);
    for (size_t i = 0; ok && i < count && !parser->failed_at; i++) {
        struct value value = {0};
        if (condition && !expr_holds(condition, &values[i]))
            continue;
        ok = expr_values(item, &values[i], &value, 1, &(size_t){0}, parser->error);
        *tail = make_constant(parser, value);
        tail = &(*tail)->next;
    }
    free(values);
    if (!ok)
        error_locate(parser->error, "a list with \"for\" reads no variable but its own");
    if (!ok || parser->failed_at)
        return stop(parser);
    parser->at = end + 1;
    return make(parser, list);
}

static struct expr_node *parse_atom(struct parser *parser)
{
    if (accept(parser, "[")) {
        const char *loop = find_in_list(parser->at, "for");
        return *loop == 'f' ? parse_comprehension(parser, loop) : parse_list(parser, NULL, "]");
    }
    if (strncmp(parser->at, "list(", strlen("list(")) == 0) /* A range is a list already. */
        parser->at += strlen("list");
    if (accept(parser, "(")) {
        struct expr_node *inner = parse_conditional(parser);
        if (accept(parser, ","))
            return parse_list(parser, inner, ")");
        return accept(parser, ")") ? inner : refuse(parser, "expected \")\"");
    }
    for (size_t i = 0; i < LENGTH(functions); i++)
        if (accept(parser, functions[i].name))
            return parse_call(parser, &functions[i]);
    if (accept(parser, "True"))
        return make_integer(parser, 1);
    if (accept(parser, "False"))
        return make_integer(parser, 0);
    if (isdigit((unsigned char)parser->at[*parser->at == '.']))
        return parse_number(parser);
    if (*parser->at == '\'' || *parser->at == '"')
        return parse_quoted_text(parser);
    return text_identifier_length(parser->at) ? parse_variable(parser)
                                              : refuse(parser, "expected a value");
}

static struct expr_node *nested(struct parser *parser, struct expr_node *(*parse)(struct parser *))
{
    if (parser->depth == MAX_DEPTH)
        return refuse(parser, "the expression is nested too deeply");
    parser->depth++;
    struct expr_node *node = parse(parser);
    parser->depth--;
    return node;
}

static struct expr_node *parse_signed(struct parser *parser)
{
    if (accept(parser, "!")) {
        struct expr_node *operand = single(parser, nested(parser, parse_signed));
        return make(parser, (struct expr_node){NODE_NOT, .operands = operand});
    }
    bool minus = accept(parser, "-");
    if (minus || accept(parser, "+")) {
        struct expr_node *zero = make_integer(parser, 0);
        return make_binary(parser, minus ? NODE_SUBTRACT : NODE_ADD, zero,
                           nested(parser, parse_signed));
    }
    struct expr_node *base = nested(parser, parse_atom);
    return accept(parser, "**")
               ? make_binary(parser, NODE_POWER, base, nested(parser, parse_signed))
               : base;
}

static struct expr_node *parse_product(struct parser *parser)
{
    struct expr_node *left = parse_signed(parser);
    for (;;) {
        enum node_kind kind = NODE_MULTIPLY;
        if (accept(parser, "//"))
            kind = NODE_FLOOR_DIV;
        else if (accept(parser, "%"))
            kind = NODE_MODULO;
        else if (accept(parser, "/"))
            kind = NODE_DIVIDE;
        else if (!accept(parser, "*"))
            return left;
        parser->has_reals |= kind == NODE_DIVIDE;
        left = make_binary(parser, kind, left, parse_signed(parser));
    }
}

static struct expr_node *parse_sum(struct parser *parser)
{
    struct expr_node *left = parse_product(parser);
    for (bool plus; (plus = accept(parser, "+")) || accept(parser, "-");)
        left = make_binary(parser, plus ? NODE_ADD : NODE_SUBTRACT, left, parse_product(parser));
    return left;
}

/* A shift is a product or a quotient with a power of two. */
static struct expr_node *parse_shift(struct parser *parser)
{
    struct expr_node *left = parse_sum(parser);
    for (bool is_up; (is_up = accept(parser, "<<")) || accept(parser, ">>");) {
        struct expr_node *two = make_integer(parser, 2);
        struct expr_node *power = make_binary(parser, NODE_POWER, two, parse_sum(parser));
        left = make_binary(parser, is_up ? NODE_MULTIPLY : NODE_FLOOR_DIV, left, power);
    }
    return left;
}

/* Parses `|` at level 0, `^` at 1 and `&` at 2. As in Python, they bind tighter than `==`. */
static struct expr_node *parse_bits(struct parser *parser, size_t level)
{
    static const char *const tokens[] = {"|", "^", "&"};
    static const enum node_kind kinds[] = {NODE_BIT_OR, NODE_BIT_XOR, NODE_BIT_AND};
    if (level == LENGTH(tokens))
        return parse_shift(parser);
    struct expr_node *left = parse_bits(parser, level + 1);
    while (!(*parser->at && parser->at[0] == parser->at[1]) && accept(parser, tokens[level]))
        left = make_binary(parser, kinds[level], left, parse_bits(parser, level + 1));
    return left;
}

static bool accept_relation(struct parser *parser, enum relation *relation)
{
    /* In the order of the enum, which has "<=" before "<". */
    static const char *const tokens[] = {"==", "!=", "<=", ">=", "<", ">", "in"};
    for (*relation = 0; *relation < LENGTH(tokens); ++*relation)
        if (accept(parser, tokens[*relation]))
            return true;
    const char *start = parser->at;
    if (accept(parser, "not") && accept(parser, "in"))
        return true;
    parser->at = start;
    return false;
}

static struct expr_node *parse_comparison(struct parser *parser)
{
    struct expr_node *first = parse_bits(parser, 0), *last = first;
    for (enum relation relation; accept_relation(parser, &relation); last = last->next) {
        single(parser, last);
        last->next = parse_bits(parser, 0);
        last->next->relation = relation;
        if (relation < RELATION_IN)
            single(parser, last->next);
        else if (!last->next->is_list)
            return refuse(parser, "\"in\" needs a list or a range after it");
    }
    return last == first ? first : make(parser, (struct expr_node){NODE_CHAIN, .operands = first});
}

static struct expr_node *parse_negation(struct parser *parser)
{
    if (!accept(parser, "not"))
        return parse_comparison(parser);
    struct expr_node *operand = single(parser, nested(parser, parse_negation));
    return make(parser, (struct expr_node){NODE_NOT, .operands = operand});
}

static struct expr_node *parse_conjunction(struct parser *parser)
{
    struct expr_node *left = parse_negation(parser);
    while (accept(parser, "and") || accept(parser, "&&"))
        left = make_binary(parser, NODE_AND, left, parse_negation(parser));
    return left;
}

static struct expr_node *parse_disjunction(struct parser *parser)
{
    struct expr_node *left = parse_conjunction(parser);
    while (accept(parser, "or") || accept(parser, "||"))
        left = make_binary(parser, NODE_OR, left, parse_conjunction(parser));
    return left;
}

static struct expr_node *parse_conditional(struct parser *parser)
{
    struct expr_node *if_true = parse_disjunction(parser);
    if (!accept(parser, "if"))
        return if_true;
    struct expr_node *condition = single(parser, parse_disjunction(parser));
    if (!accept(parser, "else"))
        return refuse(parser, "expected \"else\"");
    struct expr_node *if_false = nested(parser, parse_conditional);
    if (if_true->is_list != if_false->is_list)
        return refuse(parser, "either both sides of \"if\" are lists, or neither is");
    if_true->next = condition;
    condition->next = if_false;
    return make(parser,
                (struct expr_node){NODE_IF, .is_list = if_true->is_list, .operands = if_true});
}

static struct expr_node *parse_whole(struct parser *parser)
{
    if (strnlen(parser->at, MAX_LENGTH + 1) > MAX_LENGTH)
        return refuse(parser, "an expression may have at most %d characters", MAX_LENGTH);
    struct expr_node *root = parse_conditional(parser);
    if (parser->failed_at) {
        parser->failed_at += strspn(parser->failed_at, " \t\n\v\f\r");
    } else if (!*parser->at) {
        expand(parser, "", false);
    } else if (*parser->at == '=') {
        refuse(parser, "compare with \"==\"");
    } else if (*parser->at == ',') {
        refuse(parser, "a list needs brackets, as in [1, 2, 4]");
    } else if (*parser->at == '?') {
        refuse(parser, "write \"a if condition else b\", as in Python");
    } else {
        refuse(parser, "expected an operator or the end");
    }
    return root;
}

const struct expr *expr_parse(struct arena *arena, const char *text, const struct scope *scope,
                              struct error *error)
{
    struct parser parser = {
        .at = text, .copied = text, .scope = scope, .arena = arena, .error = error};
    const struct expr_node *root = parse_whole(&parser);
    if (parser.failed_at) {
        error_locate(error, "column %td of \"%.200s\"", parser.failed_at - text + 1, text);
        return NULL;
    }
    struct expr *expr = arena_array(arena, 1, sizeof *expr, error);
    if (!expr)
        return NULL;
    *expr = (struct expr){arena_text(arena, parser.expanded, error), root, parser.slots,
                          parser.has_reals};
    return expr->text ? expr : NULL;
}

const struct named_expr *scope_let(const struct scope *scope, const char *name)
{
    for (size_t i = 0; i < scope->let_count; i++)
        if (strcmp(scope->lets[i].name, name) == 0)
            return &scope->lets[i];
    return NULL;
}

bool expr_is_reserved(const char *name)
{
    static const char *const keywords[] = {"and",  "or",   "not",   "in", "if",
                                           "else", "True", "False", NULL};
    for (size_t i = 0; i < LENGTH(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return true;
    return text_is_among(name, keywords);
}
