/* Parses an expression by recursive descent, with a function for each of Python's levels of
 * precedence. Each returns NULL once the error is set. Lists and single values are told apart here,
 * so evaluation cannot mix them. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "tuner/base/spelling.h"
#include "tuner/space/expr_tree.h"

enum { MAX_LENGTH = 2000, MAX_DEPTH = 40 };

struct parser {
    const char *at;
    const struct scope *scope;
    struct arena *arena;
    struct error *error;
    uint64_t slots;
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

static struct expr_node *refuse(struct parser *parser, const char *reason)
{
    error_set(parser->error, ERROR_INVALID, NULL, "%s", reason);
    return NULL;
}

static void skip_space(struct parser *parser)
{
    while (isspace((unsigned char)*parser->at))
        parser->at++;
}

static bool accept(struct parser *parser, const char *token)
{
    skip_space(parser);
    size_t length = strlen(token);
    bool part_of_word =
        isalpha((unsigned char)*token) && text_identifier_length(parser->at) != length;
    if (part_of_word || strncmp(parser->at, token, length) != 0)
        return false;
    parser->at += length;
    return true;
}

static struct expr_node *make(struct parser *parser, enum node_kind kind,
                              struct expr_node *operands)
{
    struct expr_node *node = arena_array(parser->arena, 1, sizeof *node, parser->error);
    if (node)
        *node = (struct expr_node){.kind = kind, .operands = operands};
    return node;
}

static struct expr_node *make_integer(struct parser *parser, int64_t number)
{
    struct expr_node *node = make(parser, NODE_CONSTANT, NULL);
    if (node)
        node->constant.number = number;
    return node;
}

static struct expr_node *single(struct parser *parser, struct expr_node *node)
{
    return node && node->is_list ? refuse(parser, "a list cannot stand here: give a single value")
                                 : node;
}

static struct expr_node *make_binary(struct parser *parser, enum node_kind kind,
                                     struct expr_node *left, struct expr_node *right)
{
    if (!left || !right)
        return NULL;
    bool joins_lists = kind == NODE_ADD && left->is_list && right->is_list;
    if (!joins_lists && (!single(parser, left) || !single(parser, right)))
        return NULL;
    left->next = right;
    struct expr_node *node = make(parser, kind, left);
    if (node)
        node->is_list = joins_lists;
    return node;
}

/* Links items at `tail`, up to the closing bracket. Returns their number, or -1. */
static int parse_items(struct parser *parser, struct expr_node **tail, const char *closer)
{
    int count = 0;
    for (bool more = true; !accept(parser, closer); count++) {
        if (!more) {
            error_set(parser->error, ERROR_INVALID, NULL, "expected \",\" or \"%s\"", closer);
            return -1;
        }
        *tail = parse_conditional(parser);
        if (!*tail)
            return -1;
        tail = &(*tail)->next;
        more = accept(parser, ",");
    }
    return count;
}

static struct expr_node *all_single(struct parser *parser, struct expr_node *node)
{
    for (struct expr_node *item = node->operands; item; item = item->next)
        if (!single(parser, item))
            return NULL;
    return node;
}

/* `first` is an item that was read already, or NULL. */
static struct expr_node *parse_list(struct parser *parser, struct expr_node *first,
                                    const char *closer)
{
    struct expr_node *list = make(parser, NODE_LIST, first);
    if (!list || parse_items(parser, first ? &first->next : &list->operands, closer) < 0)
        return NULL;
    list->is_list = true;
    return all_single(parser, list);
}

static struct expr_node *parse_call(struct parser *parser, const struct function *function)
{
    if (!accept(parser, "("))
        return refuse(parser, "expected \"(\" after the name of a function");
    struct expr_node *call = make(parser, function->kind, NULL);
    int count = call ? parse_items(parser, &call->operands, ")") : -1;
    if (count < 0)
        return NULL;
    if (count < function->least || count > function->most) {
        error_set(parser->error, ERROR_INVALID, NULL, "%s cannot take %d arguments", function->name,
                  count);
        return NULL;
    }
    call->is_list = function->kind == NODE_RANGE;
    bool takes_lists = function->kind == NODE_MIN || function->kind == NODE_MAX;
    return takes_lists ? call : all_single(parser, call);
}

/* Adds the text before `at`, and then `insertion`, to the expanded text. Its limit also bounds the
 * time and the stack that an evaluation takes, however often names use other names. */
static bool expand(struct parser *parser, const char *insertion, bool in_brackets)
{
    size_t used = strlen(parser->expanded);
    return text_format(parser->expanded + used, sizeof parser->expanded - used,
                       in_brackets ? "%.*s(%s)" : "%.*s%s", (int)(parser->at - parser->copied),
                       parser->copied, insertion) ||
           fail(parser->error, ERROR_INVALID, NULL,
                "with the names from \"let\" written out, an expression may have at most %d "
                "characters",
                MAX_LENGTH);
}

static struct expr_node *parse_let(struct parser *parser, const struct named_expr *let)
{
    const struct scope *scope = parser->scope;
    for (size_t slot = scope->count; slot < MAX_VARIABLES; slot++) {
        if (let->expr->slots >> slot & 1) {
            error_set(parser->error, ERROR_INVALID, NULL,
                      "\"%s\" reads \"%s\", which has no value yet at this place", let->name,
                      scope->names[slot]);
            return NULL;
        }
    }
    const struct expr_node *root = let->expr->root;
    bool is_atom = !root->operands || root->kind >= NODE_CEIL_DIV; /* or a call, or a list */
    bool is_whole = parser->at == parser->copied && strcmp(parser->at, let->name) == 0;
    if (!expand(parser, let->expr->text, !is_atom && !is_whole))
        return NULL;
    parser->slots |= let->expr->slots;
    parser->at += strlen(let->name);
    parser->copied = parser->at;
    struct expr_node *node = make(parser, root->kind, NULL);
    if (node)
        *node = *root;
    return node;
}

static struct expr_node *parse_variable(struct parser *parser)
{
    char word[NAME_SIZE + 1];
    text_format(word, sizeof word, "%.*s", (int)text_identifier_length(parser->at), parser->at);
    const struct named_expr *let = scope_let(parser->scope, word);
    if (let)
        return parse_let(parser, let);
    for (size_t slot = parser->scope->count; slot-- > 0;) {
        if (strcmp(parser->scope->names[slot], word) != 0)
            continue;
        struct expr_node *node = make(parser, NODE_VARIABLE, NULL);
        if (node)
            node->slot = slot;
        parser->slots |= UINT64_C(1) << slot;
        parser->at += strlen(word);
        return node;
    }
    struct spelling spelling = {.word = word};
    for (size_t slot = parser->scope->count; slot-- > 0;)
        spelling_offer(&spelling, parser->scope->names[slot]);
    for (size_t i = 0; i < parser->scope->let_count; i++)
        spelling_offer(&spelling, parser->scope->lets[i].name);
    for (size_t i = 0; i < LENGTH(functions); i++)
        spelling_offer(&spelling, functions[i].name);
    spelling_error(parser->error, &spelling, NULL, "name");
    return NULL;
}

static struct expr_node *parse_number(struct parser *parser)
{
    char *end = NULL;
    errno = 0;
    long long number = strtoll(parser->at, &end, 10);
    if (errno == ERANGE)
        return refuse(parser, "the number does not fit 64 bits");
    if (*end == '.' || isalpha((unsigned char)*end))
        return refuse(parser, "only whole decimal numbers are allowed");
    parser->at = end;
    return make_integer(parser, number);
}

static struct expr_node *parse_quoted_name(struct parser *parser)
{
    size_t length = text_identifier_length(parser->at + 1);
    if (length == 0 || length >= NAME_SIZE || parser->at[1 + length] != parser->at[0])
        return refuse(parser, "quotes must hold one name, such as 'float4'");
    struct expr_node *node = make(parser, NODE_CONSTANT, NULL);
    if (node)
        memcpy(node->constant.name, parser->at + 1, length);
    parser->at += length + 2;
    return node;
}

static struct expr_node *parse_atom(struct parser *parser)
{
    if (accept(parser, "["))
        return parse_list(parser, NULL, "]");
    if (accept(parser, "(")) {
        struct expr_node *inner = parse_conditional(parser);
        if (inner && accept(parser, ","))
            return parse_list(parser, inner, ")");
        return !inner || accept(parser, ")") ? inner : refuse(parser, "expected \")\"");
    }
    for (size_t i = 0; i < LENGTH(functions); i++)
        if (accept(parser, functions[i].name))
            return parse_call(parser, &functions[i]);
    if (accept(parser, "True"))
        return make_integer(parser, 1);
    if (accept(parser, "False"))
        return make_integer(parser, 0);
    if (isdigit((unsigned char)*parser->at))
        return parse_number(parser);
    if (*parser->at == '\'' || *parser->at == '"')
        return parse_quoted_name(parser);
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
    bool minus = accept(parser, "-");
    if (minus || accept(parser, "+")) {
        struct expr_node *zero = make_integer(parser, 0);
        return make_binary(parser, minus ? NODE_SUBTRACT : NODE_ADD, zero,
                           zero ? nested(parser, parse_signed) : NULL);
    }
    struct expr_node *base = nested(parser, parse_atom);
    if (!base || !accept(parser, "**"))
        return base;
    return make_binary(parser, NODE_POWER, base, nested(parser, parse_signed));
}

static struct expr_node *parse_product(struct parser *parser)
{
    struct expr_node *left = parse_signed(parser);
    while (left) {
        enum node_kind kind = NODE_MULTIPLY;
        if (accept(parser, "//"))
            kind = NODE_FLOOR_DIV;
        else if (accept(parser, "%"))
            kind = NODE_MODULO;
        else if (*parser->at == '/')
            return refuse(parser, "there are only whole numbers: divide with \"//\" or ceil_div");
        else if (!accept(parser, "*"))
            break;
        left = make_binary(parser, kind, left, parse_signed(parser));
    }
    return left;
}

static struct expr_node *parse_sum(struct parser *parser)
{
    struct expr_node *left = parse_product(parser);
    for (bool plus; left && ((plus = accept(parser, "+")) || accept(parser, "-"));)
        left = make_binary(parser, plus ? NODE_ADD : NODE_SUBTRACT, left, parse_product(parser));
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
    struct expr_node *first = parse_sum(parser), *last = first;
    for (enum relation relation; last && accept_relation(parser, &relation); last = last->next) {
        if (!single(parser, last) || !(last->next = parse_sum(parser)))
            return NULL;
        last->next->relation = relation;
        if (relation < RELATION_IN && !single(parser, last->next))
            return NULL;
        if (relation >= RELATION_IN && !last->next->is_list)
            return refuse(parser, "\"in\" needs a list or a range after it");
    }
    return last == first ? first : make(parser, NODE_CHAIN, first);
}

static struct expr_node *parse_negation(struct parser *parser)
{
    if (!accept(parser, "not"))
        return parse_comparison(parser);
    struct expr_node *operand = single(parser, nested(parser, parse_negation));
    return operand ? make(parser, NODE_NOT, operand) : NULL;
}

static struct expr_node *parse_conjunction(struct parser *parser)
{
    struct expr_node *left = parse_negation(parser);
    while (left && accept(parser, "and"))
        left = make_binary(parser, NODE_AND, left, parse_negation(parser));
    return left;
}

static struct expr_node *parse_disjunction(struct parser *parser)
{
    struct expr_node *left = parse_conjunction(parser);
    while (left && accept(parser, "or"))
        left = make_binary(parser, NODE_OR, left, parse_conjunction(parser));
    return left;
}

static struct expr_node *parse_conditional(struct parser *parser)
{
    struct expr_node *if_true = parse_disjunction(parser);
    if (!if_true || !accept(parser, "if"))
        return if_true;
    struct expr_node *condition = single(parser, parse_disjunction(parser));
    if (!condition)
        return NULL;
    if (!accept(parser, "else"))
        return refuse(parser, "expected \"else\"");
    struct expr_node *if_false = nested(parser, parse_conditional);
    if (!if_false)
        return NULL;
    if (if_true->is_list != if_false->is_list)
        return refuse(parser, "either both sides of \"if\" are lists, or neither is");
    if_true->next = condition;
    condition->next = if_false;
    struct expr_node *node = make(parser, NODE_IF, if_true);
    if (node)
        node->is_list = if_true->is_list;
    return node;
}

static struct expr_node *parse_whole(struct parser *parser)
{
    if (strnlen(parser->at, MAX_LENGTH + 1) > MAX_LENGTH)
        return refuse(parser, "an expression may have at most 2000 characters");
    struct expr_node *root = parse_conditional(parser);
    skip_space(parser);
    const char *loop = root ? NULL : strstr(parser->at, " for ");
    if (loop) {
        parser->at = loop + 1;
        return refuse(parser, "there is no \"for\": list the values, or use range");
    }
    if (!root || !*parser->at)
        return root && expand(parser, "", false) ? root : NULL;
    if (*parser->at == '=')
        return refuse(parser, "compare with \"==\"");
    if (*parser->at == ',')
        return refuse(parser, "a list needs brackets, as in [1, 2, 4]");
    return refuse(parser, strchr("&|!", *parser->at)
                              ? "write \"and\", \"or\" and \"not\", as in Python"
                              : "expected an operator or the end");
}

const struct expr *expr_parse(struct arena *arena, const char *text, const struct scope *scope,
                              struct error *error)
{
    struct parser parser = {
        .at = text, .copied = text, .scope = scope, .arena = arena, .error = error};
    const struct expr_node *root = parse_whole(&parser);
    if (!root) {
        error_locate(error, "column %td of \"%.200s\"", parser.at - text + 1, text);
        return NULL;
    }
    struct expr *expr = arena_array(arena, 1, sizeof *expr, error);
    if (!expr)
        return NULL;
    *expr = (struct expr){arena_text(arena, parser.expanded, error), root, parser.slots};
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
    static const char *const keywords[] = {"and", "or", "not", "in", "if", "else", "True", "False"};
    for (size_t i = 0; i < LENGTH(keywords); i++)
        if (strcmp(keywords[i], name) == 0)
            return true;
    for (size_t i = 0; i < LENGTH(functions); i++)
        if (strcmp(functions[i].name, name) == 0)
            return true;
    return false;
}
