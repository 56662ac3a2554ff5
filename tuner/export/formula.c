#include "tuner/export/formula.h"

#include <inttypes.h>

#include "tuner/space/expr_tree.h"

static const char *const functions[] = {
    [NODE_ADD] = "add",           [NODE_SUBTRACT] = "sub", [NODE_MULTIPLY] = "mul",
    [NODE_FLOOR_DIV] = "div",     [NODE_MODULO] = "mod",   [NODE_POWER] = "pow",
    [NODE_CEIL_DIV] = "ceil_div", [NODE_BIT_AND] = "and",  [NODE_BIT_OR] = "or",
    [NODE_BIT_XOR] = "xor",
};

/* These are the operations on reals, as hone0_real names them. */
static const char real_operations[] = {
    [NODE_ADD] = '+',       [NODE_SUBTRACT] = '-', [NODE_MULTIPLY] = '*',
    [NODE_FLOOR_DIV] = 'f', [NODE_MODULO] = '%',   [NODE_DIVIDE] = '/',
};

static const char *const relations[] = {
    [RELATION_EQUAL] = "==",    [RELATION_UNEQUAL] = "!=", [RELATION_AT_MOST] = "<=",
    [RELATION_AT_LEAST] = ">=", [RELATION_LESS] = "<",     [RELATION_GREATER] = ">",
};

struct writer {
    FILE *out;
    const struct formula_scope *scope;
    unsigned temporaries;
};

static void write_value(struct writer *writer, const struct expr_node *node);

static bool is_dim(const struct formula_scope *scope, const struct expr_node *node)
{
    return node->kind == NODE_VARIABLE && node->slot - scope->first_dim < scope->dim_count;
}

static bool reads_dims(const struct formula_scope *scope, const struct expr_node *node)
{
    for (const struct expr_node *operand = node->operands; operand; operand = operand->next)
        if (reads_dims(scope, operand))
            return true;
    return is_dim(scope, node);
}

static bool may_be_name(const struct formula_scope *scope, const struct expr_node *node)
{
    const struct expr_node *first = node->operands;
    switch (node->kind) {
    case NODE_CONSTANT:
        return value_is_name(&node->constant) && !value_is_real(&node->constant, NULL);
    case NODE_VARIABLE:
        return !is_dim(scope, node) && value_is_name(&scope->slots[node->slot]) &&
               !value_is_real(&scope->slots[node->slot], NULL);
    case NODE_AND:
    case NODE_OR:
        return may_be_name(scope, first) || may_be_name(scope, first->next);
    case NODE_IF:
        return may_be_name(scope, first) || may_be_name(scope, first->next->next);
    default:
        return false;
    }
}

/* If so, its value is written as a double, and otherwise as a long. */
static bool may_be_real(const struct formula_scope *scope, const struct expr_node *node)
{
    const struct expr_node *first = node->operands;
    if (node->kind == NODE_CONSTANT)
        return value_is_real(&node->constant, NULL);
    if (node->kind == NODE_VARIABLE)
        return !is_dim(scope, node) && value_is_real(&scope->slots[node->slot], NULL);
    if (node->kind == NODE_IF)
        return may_be_real(scope, first) || may_be_real(scope, first->next->next);
    bool passes_on = node->kind == NODE_AND || node->kind == NODE_OR ||
                     (node->kind >= NODE_ADD && node->kind <= NODE_MODULO);
    return node->kind == NODE_DIVIDE ||
           (passes_on && (may_be_real(scope, first) || may_be_real(scope, first->next)));
}

static void write_known(struct writer *writer, const struct expr_node *node)
{
    struct expr expr = {.text = "", .root = node};
    struct value value = {0};
    struct error ignored;
    size_t count = 0;
    uint64_t hash = UINT64_C(0xcbf29ce484222325); /* FNV-1a */
    if (!expr_values(&expr, writer->scope->slots, &value, 1, &count, &ignored)) {
        fputs("hone0_fail(&fault)", writer->out);
    } else if (value_is_real(&value, NULL)) {
        fprintf(writer->out, "(double)%s", value.name);
    } else if (value_is_name(&value)) {
        for (const char *letter = value.name; *letter; letter++)
            hash = (hash ^ (unsigned char)*letter) * UINT64_C(0x100000001b3);
        fprintf(writer->out, "(%" PRIu64 "L - __LONG_MAX__ - 1)", hash >> 8);
    } else if (value.number == INT64_MIN) {
        fputs("(-__LONG_MAX__ - 1)", writer->out);
    } else {
        fprintf(writer->out, "%" PRId64 "L", value.number);
    }
}

static void write_real(struct writer *writer, const struct expr_node *node)
{
    bool is_checked = may_be_name(writer->scope, node);
    fputs(is_checked ? "hone0_number(&fault, " : "", writer->out);
    write_value(writer, node);
    fputs(is_checked ? ")" : "", writer->out);
}

static void write_number(struct writer *writer, const struct expr_node *node)
{
    bool is_checked = may_be_real(writer->scope, node);
    fputs(is_checked ? "hone0_whole(&fault, " : "", writer->out);
    write_real(writer, node);
    fputs(is_checked ? ")" : "", writer->out);
}

/* Writes `, start, stop, step)`. */
static void write_bounds(struct writer *writer, const struct expr_node *range)
{
    const struct expr_node *second = range->operands->next;
    fputs(second ? "" : ", 0", writer->out);
    for (const struct expr_node *bound = range->operands; bound; bound = bound->next) {
        fputs(", ", writer->out);
        write_number(writer, bound);
    }
    fputs(second && second->next ? ")" : ", 1)", writer->out);
}

static void write_truth(struct writer *writer, const struct expr_node *node)
{
    fputc('(', writer->out);
    write_value(writer, node);
    fputs(" != 0)", writer->out);
}

/* Goes through a list's items, until one equals the temporary or, with `keeps`, keeping the extreme
 * of them all in it. */
static void write_items(struct writer *writer, const struct expr_node *node, unsigned held,
                        bool keeps)
{
    FILE *out = writer->out;
    if (!node->is_list) {
        fprintf(out, keeps ? "hone0_keep(&t%u, " : "(t%u == ", held);
        (keeps ? write_number : write_value)(writer, node);
        fputc(')', out);
    } else if (node->kind == NODE_RANGE) {
        fprintf(out, keeps ? "hone0_keep_range(&fault, &t%u" : "hone0_in_listed(&fault, t%u", held);
        write_bounds(writer, node);
    } else if (node->kind == NODE_IF) {
        fputc('(', out);
        write_truth(writer, node->operands->next);
        fputs(" ? ", out);
        write_items(writer, node->operands, held, keeps);
        fputs(" : ", out);
        write_items(writer, node->operands->next->next, held, keeps);
        fputc(')', out);
    } else {
        fputc('(', out);
        for (const struct expr_node *item = node->operands; item; item = item->next) {
            write_items(writer, item, held, keeps);
            fputs(keeps ? ", " : " || ", out);
        }
        fprintf(out, keeps ? "(void)0)" : "((void)t%u, 0))", held);
    }
}

static void write_extreme(struct writer *writer, const struct expr_node *node)
{
    unsigned held = writer->temporaries++;
    fprintf(writer->out, "({ struct hone0_extreme t%u = {%d, 0, 0}; ", held,
            node->kind == NODE_MAX);
    for (const struct expr_node *operand = node->operands; operand; operand = operand->next) {
        write_items(writer, operand, held, true);
        fputs("; ", writer->out);
    }
    fprintf(writer->out, "t%u.is_set ? t%u.value : hone0_fail(&fault); })", held, held);
}

static unsigned open_temporary(struct writer *writer, const struct expr_node *node)
{
    unsigned held = writer->temporaries++;
    fprintf(writer->out, "({ %s t%u = ", may_be_real(writer->scope, node) ? "double" : "long",
            held);
    write_value(writer, node);
    fputs("; ", writer->out);
    return held;
}

/* The rest of a chain, after `left`, whose value the temporary holds. */
static void write_links(struct writer *writer, const struct expr_node *left, unsigned held)
{
    const struct expr_node *right = left->next;
    if (right->is_list) {
        fputs(right->relation == RELATION_IN ? "" : "!", writer->out);
        if (right->kind == NODE_RANGE) {
            fprintf(writer->out, "(t%1$u == (long)t%1$u && hone0_in_range(&fault, t%1$u", held);
            write_bounds(writer, right);
            fputc(')', writer->out);
        } else {
            write_items(writer, right, held, false);
        }
        return;
    }
    unsigned next = open_temporary(writer, right);
    bool orders = right->relation != RELATION_EQUAL && right->relation != RELATION_UNEQUAL;
    if (orders && may_be_name(writer->scope, left))
        fprintf(writer->out, "hone0_number(&fault, t%u); ", held);
    if (orders && may_be_name(writer->scope, right))
        fprintf(writer->out, "hone0_number(&fault, t%u); ", next);
    fprintf(writer->out, "t%u %s t%u", held, relations[right->relation], next);
    if (right->next) {
        fputs(" && ", writer->out);
        write_links(writer, right, next);
    }
    fputs("; })", writer->out);
}

static void write_choice(struct writer *writer, const struct expr_node *condition,
                         const struct expr_node *if_true, const struct expr_node *if_false)
{
    fputc('(', writer->out);
    write_truth(writer, condition);
    fputs(" ? ", writer->out);
    write_value(writer, if_true);
    fputs(" : ", writer->out);
    write_value(writer, if_false);
    fputc(')', writer->out);
}

static void write_value(struct writer *writer, const struct expr_node *node)
{
    static const struct expr_node zero = {.kind = NODE_CONSTANT};
    FILE *out = writer->out;
    const struct expr_node *first = node->operands;
    if (!reads_dims(writer->scope, node)) {
        write_known(writer, node);
    } else if (!first) {
        fprintf(out, "dim[%zu]", node->slot - writer->scope->first_dim);
    } else if (node->kind == NODE_NOT) {
        fputs("(long)!", out);
        write_truth(writer, first);
    } else if (node->kind == NODE_AND) {
        write_choice(writer, first, first->next, &zero);
    } else if (node->kind == NODE_IF) {
        write_choice(writer, first->next, first, first->next->next);
    } else if (node->kind == NODE_OR) {
        unsigned held = open_temporary(writer, first);
        fprintf(out, "t%u ? t%u : ", held, held);
        write_value(writer, first->next);
        fputs("; })", out);
    } else if (node->kind == NODE_CHAIN) {
        write_links(writer, first, open_temporary(writer, first));
        fputs("; })", out);
    } else if (node->kind == NODE_MIN || node->kind == NODE_MAX) {
        write_extreme(writer, node);
    } else if (may_be_real(writer->scope, node)) {
        fprintf(out, "hone0_real(&fault, '%c', ", real_operations[node->kind]);
        write_real(writer, first);
        fputs(", ", out);
        write_real(writer, first->next);
        fputc(')', out);
    } else {
        fprintf(out, "hone0_%s(&fault, ", functions[node->kind]);
        write_number(writer, first);
        fputs(", ", out);
        write_number(writer, first->next);
        fputc(')', out);
    }
}

bool formula_reads_dims(const struct expr *expr, const struct formula_scope *scope)
{
    return reads_dims(scope, expr->root);
}

void formula_write(FILE *out, const struct expr *expr, const struct formula_scope *scope)
{
    if (expr->root->is_list)
        fputs("hone0_fail(&fault)", out);
    else
        write_number(&(struct writer){out, scope, 0}, expr->root);
}

void formula_write_truth(FILE *out, const struct expr *expr, const struct formula_scope *scope)
{
    if (expr->root->is_list)
        fputc('0', out);
    else
        write_truth(&(struct writer){out, scope, 0}, expr->root);
}
