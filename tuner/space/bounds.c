/* Interval arithmetic that also tracks a step. The interval shows that p + q cannot reach 2000 once
 * p is 5, and the step that p * q cannot be 1024 once p is 3. An evaluation that would fail, as by
 * overflow, makes its constraint false, so the bounds need not hold its result. */
#include "tuner/space/bounds.h"

#include <sys/param.h>

#include "tuner/space/expr_tree.h"

typedef __int128 wide;

struct variables {
    const struct value *slots;
    uint64_t unset;
    const struct bounds *bounds;
};

static const struct bounds anything = {INT64_MIN, INT64_MAX, 1, NULL};

/* A variable that may be a real has this as its name. */
static const char some_reals[] = "";

static struct bounds evaluate(const struct variables *variables, const struct expr_node *node);

static bool is_anything(struct bounds a)
{
    return a.least == INT64_MIN && a.most == INT64_MAX && a.step == 1;
}

static bool may_be_true(struct bounds a)
{
    return a.name || a.least != 0 || a.most != 0;
}

static bool may_be_false(struct bounds a)
{
    return !a.name && a.least <= 0 && a.most >= 0 && (a.step <= 1 || a.least % a.step == 0);
}

static struct bounds truth(bool can_be_true, bool can_be_false)
{
    return (struct bounds){!can_be_false, can_be_true, can_be_true && can_be_false, NULL};
}

/* The greatest common divisor, or 1 if that is costly to find. Either is a true step. */
static int64_t common_step(wide a, wide b)
{
    if (a == 1 || b == 1 || MAX(a, b) > INT64_MAX || MIN(a, b) < -INT64_MAX)
        return 1;
    int64_t x = (int64_t)(a < 0 ? -a : a), y = (int64_t)(b < 0 ? -b : b);
    while (y != 0) {
        int64_t remainder = x % y;
        x = y;
        y = remainder;
    }
    return x;
}

static wide modulo(wide a, int64_t step)
{
    wide remainder = a % step;
    return remainder < 0 ? remainder + step : remainder;
}

/* The 64-bit integers from `least` to `most` that differ from `anchor` by a multiple of `step`. */
static struct bounds between(wide least, wide most, wide anchor, int64_t step)
{
    least = MAX(step == 0 ? anchor : least, INT64_MIN);
    most = MIN(step == 0 ? anchor : most, INT64_MAX);
    if (step > 1 && least <= most) {
        least += modulo(anchor - least, step);
        most -= modulo(most - anchor, step);
    }
    if (least > most) /* Every evaluation fails. */
        return anything;
    return (struct bounds){(int64_t)least, (int64_t)most, least == most ? 0 : step, NULL};
}

static struct bounds exactly(const struct value *value)
{
    return (struct bounds){value->number, value->number, 0,
                           value_is_name(value) ? value->name : NULL};
}

static struct bounds either(struct bounds a, struct bounds b)
{
    if (a.name || b.name)
        return a.name && b.name && strcmp(a.name, b.name) == 0 ? a : anything;
    int64_t step = common_step(common_step(a.step, b.step), (wide)a.least - b.least);
    return (struct bounds){MIN(a.least, b.least), MAX(a.most, b.most), step, NULL};
}

struct bounds bounds_of_values(const struct value *values, size_t count)
{
    struct bounds all = exactly(values);
    for (size_t i = 1; i < count; i++)
        all = either(all, exactly(&values[i]));
    for (size_t i = 0; i < count; i++)
        all.name = value_is_real(&values[i], NULL) ? some_reals : all.name;
    return all;
}

static struct bounds of_corners(const wide corners[4], wide anchor, int64_t step)
{
    return between(MIN(MIN(corners[0], corners[1]), MIN(corners[2], corners[3])),
                   MAX(MAX(corners[0], corners[1]), MAX(corners[2], corners[3])), anchor, step);
}

static struct bounds product(struct bounds a, struct bounds b)
{
    wide corners[] = {(wide)a.least * b.least, (wide)a.least * b.most, (wide)a.most * b.least,
                      (wide)a.most * b.most};
    int64_t step = common_step(common_step((wide)a.least * b.step, (wide)b.least * a.step),
                               (wide)a.step * b.step);
    return of_corners(corners, corners[0], step);
}

static wide divide(int64_t a, int64_t b, bool rounds_up)
{
    wide quotient = (wide)a / b;
    bool is_whole = quotient * b == a, is_negative = (a < 0) != (b < 0);
    return is_whole ? quotient : quotient - is_negative + rounds_up;
}

static struct bounds quotient(struct bounds a, struct bounds b, bool rounds_up)
{
    if (b.least == 0 && b.most > 0)
        b.least = 1;
    bool has_one_sign = (b.least > 0 && b.most > 0) || (b.least < 0 && b.most < 0);
    if (!has_one_sign)
        return anything;
    wide corners[] = {divide(a.least, b.least, rounds_up), divide(a.least, b.most, rounds_up),
                      divide(a.most, b.least, rounds_up), divide(a.most, b.most, rounds_up)};
    return of_corners(corners, 0, 1);
}

static struct bounds remainder_of(struct bounds a, struct bounds b)
{
    if (b.least < 0)
        return anything;
    if (a.least >= 0 && a.most < b.least)
        return a;
    wide most = a.least >= 0 ? MIN(a.most, b.most - 1) : b.most - 1;
    return between(0, most, a.least, common_step(a.step, common_step(b.step, b.least)));
}

/* For a base that is not negative. A result that does not fit 64 bits is only some such number. */
static wide raised(wide base, int64_t exponent)
{
    wide result = 1;
    for (int64_t i = 0; i < MIN(exponent, 64) && result <= INT64_MAX; i++)
        result *= base;
    return result;
}

static struct bounds power(struct bounds base, struct bounds exponent)
{
    wide largest = raised(MAX(-(wide)base.least, base.most), exponent.most);
    if (base.least >= 1)
        return between(raised(base.least, exponent.least), largest, 0, 1);
    bool is_even = exponent.step == 0 && exponent.least % 2 == 0;
    wide least = base.least == 0 ? 0 : -largest;
    if (is_even)
        least = raised(MAX(0, -(wide)base.most), exponent.least);
    return between(least, exponent.step == 0 ? largest : MAX(largest, 1), 0, 1);
}

static struct bounds arithmetic(enum node_kind kind, struct bounds a, struct bounds b)
{
    switch (kind) {
    case NODE_ADD:
        return between((wide)a.least + b.least, (wide)a.most + b.most, (wide)a.least + b.least,
                       common_step(a.step, b.step));
    case NODE_SUBTRACT:
        return between((wide)a.least - b.most, (wide)a.most - b.least, (wide)a.least - b.least,
                       common_step(a.step, b.step));
    case NODE_MULTIPLY:
        return product(a, b);
    case NODE_MODULO:
        return remainder_of(a, b);
    case NODE_POWER:
        return power(a, b);
    case NODE_BIT_AND:
    case NODE_BIT_OR:
    case NODE_BIT_XOR:
        return anything;
    default:
        return quotient(a, b, kind == NODE_CEIL_DIV);
    }
}

/* The least or the greatest of a node's operands, which may be lists. */
static struct bounds extreme(const struct variables *variables, const struct expr_node *node,
                             bool is_least)
{
    struct bounds result = anything;
    for (const struct expr_node *operand = node->operands; operand; operand = operand->next) {
        struct bounds each = anything;
        if (operand->kind == NODE_LIST)
            each = extreme(variables, operand, is_least);
        else if (!operand->is_list)
            each = evaluate(variables, operand);
        if (operand == node->operands)
            result = each;
        else if (is_least)
            result = between(MIN(result.least, each.least), MIN(result.most, each.most), 0, 1);
        else
            result = between(MAX(result.least, each.least), MAX(result.most, each.most), 0, 1);
    }
    return result;
}

static struct bounds equality(struct bounds a, struct bounds b)
{
    if (a.name && b.name)
        return truth(strcmp(a.name, b.name) == 0, strcmp(a.name, b.name) != 0);
    if (a.name || b.name)
        return truth(is_anything(a) || is_anything(b), true);
    int64_t step = common_step(a.step, b.step);
    bool meet = a.least <= b.most && b.least <= a.most &&
                (step <= 1 || ((wide)a.least - b.least) % step == 0);
    return truth(meet, !meet || step != 0);
}

static struct bounds membership(const struct variables *variables, struct bounds item,
                                const struct expr_node *list)
{
    if (list->kind == NODE_RANGE) {
        const struct expr_node *first = list->operands, *second = first->next;
        struct bounds start = second ? evaluate(variables, first) : between(0, 0, 0, 0);
        struct bounds stop = evaluate(variables, second ? second : first);
        struct bounds step =
            second && second->next ? evaluate(variables, second->next) : between(1, 1, 1, 0);
        struct bounds items = between(start.least, (wide)stop.most - 1, start.least,
                                      common_step(start.step, common_step(step.step, step.least)));
        return truth(step.least <= 0 || may_be_true(equality(item, items)), true);
    }
    if (list->kind != NODE_LIST)
        return truth(true, true);
    bool may_be_in = false, may_be_out = true;
    for (const struct expr_node *member = list->operands; member; member = member->next) {
        struct bounds is_it =
            member->is_list ? truth(true, true) : equality(item, evaluate(variables, member));
        may_be_in |= may_be_true(is_it);
        may_be_out &= may_be_false(is_it);
    }
    return truth(may_be_in, may_be_out);
}

static struct bounds negation(struct bounds a)
{
    return truth(may_be_false(a), may_be_true(a));
}

static struct bounds comparison(struct bounds a, enum relation relation, struct bounds b)
{
    switch (relation) {
    case RELATION_EQUAL:
        return equality(a, b);
    case RELATION_UNEQUAL:
        return negation(equality(a, b));
    case RELATION_LESS:
        return truth(a.least < b.most, a.most >= b.least);
    case RELATION_GREATER:
        return comparison(b, RELATION_LESS, a);
    case RELATION_AT_MOST:
        return negation(comparison(b, RELATION_LESS, a));
    default:
        return negation(comparison(a, RELATION_LESS, b));
    }
}

static struct bounds chain(const struct variables *variables, const struct expr_node *node)
{
    struct bounds left = evaluate(variables, node->operands);
    bool may_fail = false;
    for (const struct expr_node *link = node->operands->next; link; link = link->next) {
        struct bounds right = link->is_list ? anything : evaluate(variables, link);
        struct bounds holds = link->is_list ? membership(variables, left, link)
                                            : comparison(left, link->relation, right);
        if (link->relation == RELATION_NOT_IN)
            holds = negation(holds);
        if (!may_be_true(holds))
            return holds;
        may_fail |= may_be_false(holds);
        left = right;
    }
    return truth(true, may_fail);
}

/* As in Python, `a and b` and `a or b` come to one of their operands. */
static struct bounds logic(const struct variables *variables, const struct expr_node *node)
{
    struct bounds left = evaluate(variables, node->operands);
    bool is_or = node->kind == NODE_OR;
    if (!(is_or ? may_be_false(left) : may_be_true(left)))
        return left;
    struct bounds right = evaluate(variables, node->operands->next);
    if (!(is_or ? may_be_true(left) : may_be_false(left)))
        return right;
    return either(is_or ? left : truth(false, true), right);
}

static struct bounds choice(const struct variables *variables, const struct expr_node *node)
{
    const struct expr_node *if_true = node->operands, *if_false = if_true->next->next;
    struct bounds condition = evaluate(variables, if_true->next);
    if (may_be_true(condition) && may_be_false(condition))
        return either(evaluate(variables, if_true), evaluate(variables, if_false));
    return evaluate(variables, may_be_true(condition) ? if_true : if_false);
}

static struct bounds evaluate(const struct variables *variables, const struct expr_node *node)
{
    switch (node->kind) {
    case NODE_CONSTANT:
        return exactly(&node->constant);
    case NODE_VARIABLE:
        return variables->unset >> node->slot & 1 ? variables->bounds[node->slot]
                                                  : exactly(&variables->slots[node->slot]);
    case NODE_NOT:
        return negation(evaluate(variables, node->operands));
    case NODE_AND:
    case NODE_OR:
        return logic(variables, node);
    case NODE_IF:
        return choice(variables, node);
    case NODE_CHAIN:
        return chain(variables, node);
    case NODE_MIN:
    case NODE_MAX:
        return extreme(variables, node, node->kind == NODE_MIN);
    default: {
        struct bounds a = evaluate(variables, node->operands);
        struct bounds b = evaluate(variables, node->operands->next);
        return a.name || b.name ? anything : arithmetic(node->kind, a, b);
    }
    }
}

bool expr_may_hold(const struct expr *expr, const struct value *slots, uint64_t unset,
                   const struct bounds *bounds)
{
    /* Bounds are on integers, so they say nothing of an expression with reals in it. */
    bool has_reals = expr->has_reals;
    for (uint64_t rest = expr->slots; rest; rest &= rest - 1) {
        int slot = __builtin_ctzll(rest);
        has_reals |=
            unset >> slot & 1 ? bounds[slot].name == some_reals : value_is_real(&slots[slot], NULL);
    }
    return !expr->root->is_list &&
           (has_reals ||
            may_be_true(evaluate(&(struct variables){slots, unset, bounds}, expr->root)));
}
