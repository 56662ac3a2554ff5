/* Evaluates a parsed expression. After a fault, such as a division by zero, it goes on with 0 for
 * that value, and only the first fault is reported. */
#include <math.h>
#include <sys/param.h>

#include "tuner/space/expr_tree.h"

/* Bounds the time that one list takes to go through. */
enum { MAX_ITEMS = 1 << 16 };

struct evaluation {
    const struct value *slots;
    const char *fault;
};

struct scalar {
    int64_t number;
    const char *name; /* NULL for a number */
    double real;      /* It is 0 unless the number is not whole, and `number` is then 0. */
};

/* What is kept of a list's items: whether one is `sought`, their `values`, or else their extremes.
 */
struct tally {
    const struct scalar *sought;
    struct value *values;
    size_t count, capacity;
    int64_t least, most;
};

static struct scalar evaluate(struct evaluation *evaluation, const struct expr_node *node);

static int64_t fault(struct evaluation *evaluation, const char *reason)
{
    if (!evaluation->fault)
        evaluation->fault = reason;
    return 0;
}

static struct scalar scalar_of(const struct value *value)
{
    double real = 0;
    if (!value_is_name(value))
        return (struct scalar){.number = value->number};
    return value_is_real(value, &real) ? (struct scalar){.real = real}
                                       : (struct scalar){.name = value->name};
}

static bool is_true(struct scalar scalar)
{
    return scalar.name || scalar.number || scalar.real != 0;
}

static bool are_equal(struct scalar a, struct scalar b)
{
    return a.name && b.name ? strcmp(a.name, b.name) == 0
                            : !a.name && !b.name && a.number == b.number && a.real == b.real;
}

static int64_t number_of(struct evaluation *evaluation, struct scalar scalar)
{
    if (scalar.real != 0)
        return fault(evaluation, "it needs a whole number here: divide with // or ceil_div");
    return scalar.name ? fault(evaluation, "it uses a name as a number") : scalar.number;
}

static double real_of(struct evaluation *evaluation, struct scalar scalar)
{
    return scalar.real != 0 ? scalar.real : (double)number_of(evaluation, scalar);
}

static int64_t integer(struct evaluation *evaluation, const struct expr_node *node)
{
    return number_of(evaluation, evaluate(evaluation, node));
}

static int64_t overflow(struct evaluation *evaluation)
{
    return fault(evaluation, "the result does not fit 64 bits");
}

static int64_t power(struct evaluation *evaluation, int64_t base, int64_t exponent)
{
    if (exponent < 0)
        return fault(evaluation, "the exponent is negative");
    int64_t result = 1;
    for (; exponent > 0; exponent /= 2) {
        if (exponent % 2 && __builtin_mul_overflow(result, base, &result))
            return overflow(evaluation);
        if (exponent > 1 && __builtin_mul_overflow(base, base, &base))
            return overflow(evaluation);
    }
    return result;
}

/* Python rounds a quotient down, where C rounds it towards zero. */
static int64_t divide(struct evaluation *evaluation, enum node_kind kind, int64_t a, int64_t b)
{
    if (b == 0)
        return fault(evaluation, "it divides by zero");
    if (a == INT64_MIN && b == -1)
        return overflow(evaluation);
    int64_t remainder = a % b;
    bool rounded_up = remainder != 0 && (remainder < 0) != (b < 0);
    if (kind == NODE_MODULO)
        return rounded_up ? remainder + b : remainder;
    return a / b - rounded_up + (kind == NODE_CEIL_DIV && remainder != 0);
}

static int64_t integer_arithmetic(struct evaluation *evaluation, enum node_kind kind, int64_t a,
                                  int64_t b)
{
    int64_t result = 0;
    switch (kind) {
    case NODE_ADD:
        return __builtin_add_overflow(a, b, &result) ? overflow(evaluation) : result;
    case NODE_SUBTRACT:
        return __builtin_sub_overflow(a, b, &result) ? overflow(evaluation) : result;
    case NODE_MULTIPLY:
        return __builtin_mul_overflow(a, b, &result) ? overflow(evaluation) : result;
    case NODE_POWER:
        return power(evaluation, a, b);
    case NODE_BIT_AND:
        return a & b;
    case NODE_BIT_OR:
        return a | b;
    case NODE_BIT_XOR:
        return a ^ b;
    default:
        return divide(evaluation, kind, a, b);
    }
}

/* Exported files have the same, as hone0_real. */
static double real_arithmetic(enum node_kind kind, double a, double b)
{
    switch (kind) {
    case NODE_ADD:
        return a + b;
    case NODE_SUBTRACT:
        return a - b;
    case NODE_MULTIPLY:
        return a * b;
    case NODE_DIVIDE:
        return a / b;
    case NODE_FLOOR_DIV:
        return floor(a / b);
    default:
        return a - b * floor(a / b);
    }
}

static struct scalar arithmetic(struct evaluation *evaluation, const struct expr_node *node)
{
    struct scalar a = evaluate(evaluation, node->operands);
    struct scalar b = evaluate(evaluation, node->operands->next);
    if (node->kind != NODE_DIVIDE && ((a.real == 0 && b.real == 0) || node->kind > NODE_MODULO)) {
        int64_t left = number_of(evaluation, a), right = number_of(evaluation, b);
        return (struct scalar){.number = integer_arithmetic(evaluation, node->kind, left, right)};
    }
    double result = real_arithmetic(node->kind, real_of(evaluation, a), real_of(evaluation, b));
    if (!(fabs(result) < 0x1p63))
        return (struct scalar){.number = fault(evaluation, "it divides by zero, or overflows")};
    return result == floor(result) ? (struct scalar){.number = (int64_t)result}
                                   : (struct scalar){.real = result};
}

static const struct expr_node *chosen_side(struct evaluation *evaluation,
                                           const struct expr_node *node)
{
    const struct expr_node *condition = node->operands->next;
    return is_true(evaluate(evaluation, condition)) ? node->operands : condition->next;
}

struct int_range {
    int64_t start, stop, step;
};

static struct int_range range_of(struct evaluation *evaluation, const struct expr_node *node)
{
    const struct expr_node *first = node->operands, *second = first->next;
    struct int_range range = {0, integer(evaluation, second ? second : first), 1};
    if (second)
        range.start = integer(evaluation, first);
    if (second && second->next)
        range.step = integer(evaluation, second->next);
    if (range.step == 0)
        return (struct int_range){0, fault(evaluation, "a range's step is 0"), 1};
    return range;
}

static bool range_spans(const struct int_range *range, int64_t number)
{
    return range->step > 0 ? range->start <= number && number < range->stop
                           : range->start >= number && number > range->stop;
}

/* Returns false at the item that was sought, or at the first that has no room. */
static bool take(struct evaluation *evaluation, struct tally *tally, struct scalar item)
{
    size_t index = tally->count++;
    if (tally->sought)
        return !are_equal(item, *tally->sought);
    if (!tally->values) {
        int64_t number = number_of(evaluation, item);
        tally->least = MIN(tally->least, number);
        tally->most = MAX(tally->most, number);
        return true;
    }
    if (index == tally->capacity)
        return false;
    struct value *value = &tally->values[index];
    *value = item.real != 0 ? value_of_real(item.real) : (struct value){.number = item.number};
    return !item.name || text_copy(value->name, sizeof value->name, item.name);
}

/* Takes each item, and returns false if that stopped early. A single value is a list of one. */
static bool each(struct evaluation *evaluation, const struct expr_node *node, struct tally *tally)
{
    if (!node->is_list)
        return take(evaluation, tally, evaluate(evaluation, node));
    if (node->kind == NODE_IF)
        return each(evaluation, chosen_side(evaluation, node), tally);
    if (node->kind != NODE_RANGE) {
        for (const struct expr_node *item = node->operands; item; item = item->next)
            if (!each(evaluation, item, tally))
                return false;
        return true;
    }
    struct int_range range = range_of(evaluation, node);
    for (int64_t i = range.start, count = 0; range_spans(&range, i); count++) {
        if (count == MAX_ITEMS)
            return fault(evaluation, "a range is too long");
        if (!take(evaluation, tally, (struct scalar){.number = i}))
            return false;
        if (__builtin_add_overflow(i, range.step, &i))
            break;
    }
    return true;
}

static bool contains(struct evaluation *evaluation, const struct expr_node *list,
                     struct scalar item)
{
    if (list->kind != NODE_RANGE)
        return !each(evaluation, list, &(struct tally){.sought = &item});
    struct int_range range = range_of(evaluation, list);
    return !item.name && item.real == 0 && range_spans(&range, item.number) &&
           ((__int128)item.number - range.start) % range.step == 0;
}

static int64_t extreme(struct evaluation *evaluation, const struct expr_node *node)
{
    struct tally tally = {.least = INT64_MAX, .most = INT64_MIN};
    for (const struct expr_node *operand = node->operands; operand; operand = operand->next)
        each(evaluation, operand, &tally);
    if (tally.count == 0)
        return fault(evaluation, "min or max got an empty list");
    return node->kind == NODE_MIN ? tally.least : tally.most;
}

static bool relates(struct evaluation *evaluation, struct scalar a, enum relation relation,
                    struct scalar b)
{
    if (relation == RELATION_EQUAL || relation == RELATION_UNEQUAL)
        return are_equal(a, b) == (relation == RELATION_EQUAL);
    bool is_less = a.real != 0 || b.real != 0 ? real_of(evaluation, a) < real_of(evaluation, b)
                                              : number_of(evaluation, a) < number_of(evaluation, b);
    if (are_equal(a, b))
        return relation == RELATION_AT_MOST || relation == RELATION_AT_LEAST;
    return is_less == (relation == RELATION_AT_MOST || relation == RELATION_LESS);
}

static bool chain_holds(struct evaluation *evaluation, const struct expr_node *chain)
{
    struct scalar left = evaluate(evaluation, chain->operands);
    for (const struct expr_node *link = chain->operands->next; link; link = link->next) {
        if (link->is_list)
            return contains(evaluation, link, left) == (link->relation == RELATION_IN);
        struct scalar right = evaluate(evaluation, link);
        if (!relates(evaluation, left, link->relation, right))
            return false;
        left = right;
    }
    return true;
}

static struct scalar evaluate(struct evaluation *evaluation, const struct expr_node *node)
{
    switch (node->kind) {
    case NODE_CONSTANT:
        return scalar_of(&node->constant);
    case NODE_VARIABLE:
        return scalar_of(&evaluation->slots[node->slot]);
    case NODE_NOT:
        return (struct scalar){.number = !is_true(evaluate(evaluation, node->operands))};
    case NODE_AND:
    case NODE_OR: {
        struct scalar left = evaluate(evaluation, node->operands);
        bool decided = is_true(left) == (node->kind == NODE_OR);
        return decided ? left : evaluate(evaluation, node->operands->next);
    }
    case NODE_IF:
        return evaluate(evaluation, chosen_side(evaluation, node));
    case NODE_CHAIN:
        return (struct scalar){.number = chain_holds(evaluation, node)};
    case NODE_MIN:
    case NODE_MAX:
        return (struct scalar){.number = extreme(evaluation, node)};
    default:
        return arithmetic(evaluation, node);
    }
}

static bool conclude(const struct evaluation *evaluation, const struct expr *expr,
                     struct error *error)
{
    return !evaluation->fault || fail(error, ERROR_INVALID, NULL, "cannot evaluate \"%.200s\": %s",
                                      expr->text, evaluation->fault);
}

bool expr_integer(const struct expr *expr, const struct value *slots, int64_t *result,
                  struct error *error)
{
    if (!expr)
        return true;
    struct evaluation evaluation = {.slots = slots};
    *result = expr->root->is_list ? fault(&evaluation, "it is a list, not a number")
                                  : integer(&evaluation, expr->root);
    return conclude(&evaluation, expr, error);
}

bool expr_holds(const struct expr *expr, const struct value *slots)
{
    struct evaluation evaluation = {.slots = slots};
    return !expr->root->is_list && is_true(evaluate(&evaluation, expr->root)) && !evaluation.fault;
}

bool expr_values(const struct expr *expr, const struct value *slots, struct value *values,
                 size_t capacity, size_t *count, struct error *error)
{
    struct evaluation evaluation = {.slots = slots};
    struct tally tally = {.values = values, .capacity = capacity};
    each(&evaluation, expr->root, &tally);
    if (tally.count > capacity)
        return fail(error, ERROR_LIMIT, NULL, "\"%.200s\" gives more than %zu values", expr->text,
                    capacity);
    *count = tally.count;
    return conclude(&evaluation, expr, error);
}

const char *expr_text(const struct expr *expr)
{
    return expr ? expr->text : "";
}

bool expr_is_list(const struct expr *expr)
{
    return expr->root->is_list;
}

static bool may_give_name(const struct expr_node *node)
{
    if (node->kind == NODE_IF)
        return may_give_name(node->operands) || may_give_name(node->operands->next->next);
    if (node->is_list || node->kind == NODE_AND || node->kind == NODE_OR)
        for (const struct expr_node *operand = node->operands; operand; operand = operand->next)
            if (may_give_name(operand))
                return true;
    return node->kind == NODE_DIVIDE || value_is_name(&node->constant);
}

bool expr_may_give_name(const struct expr *expr)
{
    return may_give_name(expr->root);
}

uint64_t expr_slots(const struct expr *expr)
{
    return expr ? expr->slots : 0;
}
