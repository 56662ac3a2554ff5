#include "tuner/worker/cpu/spot_check.h"

#include "tuner/worker/elements.h"

/* A right kernel may leave one inout element as it was where the reference does not, as when a
 * value is near a threshold. It will not do so with this many. */
enum { FEWEST_INOUT_SPOTS = 4 };

/* A smaller change of an inout element could be the reference's rounding. */
static const double clear_change = 0.01;

/* Whether every right call writes another value to the element. */
static bool must_change(const struct workspace *workspace, const struct argument *argument,
                        size_t index)
{
    const struct operand *operand = argument->operand;
    if (operand_is_padding(operand, index))
        return false;
    if (workspace->op->check)
        return operand->role == ROLE_OUT && !argument->is_set_by_op;
    if (operand->role == ROLE_OUT)
        return !element_is_poison(operand->type, argument->expected.data, index);
    double change = magnitude(type_load(operand->type, argument->expected.data, index) -
                              type_load(operand->type, argument->start.data, index));
    return change > clear_change * argument->largest;
}

static void add_spot(struct spot_check *check, struct workspace *workspace, size_t place,
                     size_t index)
{
    const struct operand *operand = &workspace->workload.layout.operands[place];
    size_t bytes = type_info(operand->type)->bytes;
    unsigned char *element = workspace->arguments[place].buffer.data + index * bytes;
    for (size_t i = 0; i < check->count; i++)
        if (check->spots[i].element == element)
            return;
    if (!must_change(workspace, &workspace->arguments[place], index))
        return;
    if (operand->role == ROLE_OUT) { /* The value stays an ordinary one, of the other sign. */
        element[0] ^= 0x15;
        element[bytes - 1] ^= 0x80;
    }
    struct spot *spot = &check->spots[check->count++];
    *spot = (struct spot){operand, index, element, {0}};
    memcpy(spot->before, element, bytes);
}

void spot_check_before(struct spot_check *check, struct workspace *workspace, struct rng *rng)
{
    const struct layout *layout = &workspace->workload.layout;
    size_t outputs[MAX_ARGS], output_count = 0;
    for (size_t i = 0; i < layout->count; i++)
        if (operand_is_output(&layout->operands[i]) && layout->operands[i].count > 0)
            outputs[output_count++] = i;
    for (size_t i = 0; output_count > 0 && i < MAX_SPOTS; i++) {
        size_t place = outputs[rng_below(rng, output_count)];
        size_t count = layout->operands[place].count;
        /* The last element is the likeliest to be unfinished. It is not always taken, as a kernel
         * might look there to see whether it has to work. */
        bool takes_last = i == 0 && rng_below(rng, 2);
        add_spot(check, workspace, place, takes_last ? count - 1 : (size_t)(rng_next(rng) % count));
    }
}

static bool is_unchanged(const struct spot *spot)
{
    return memcmp(spot->element, spot->before, type_info(spot->operand->type)->bytes) == 0;
}

void spot_check_after(struct spot_check *check)
{
    size_t unchanged_inouts = 0;
    for (const struct spot *spot = check->spots; spot < check->spots + check->count; spot++)
        if (is_unchanged(spot) &&
            (spot->operand->role == ROLE_OUT || ++unchanged_inouts >= FEWEST_INOUT_SPOTS))
            check->missed = spot;
}

bool spot_check_passed(const struct spot_check *check, struct error *error)
{
    return !check->missed ||
           fail(error, ERROR_INVALID, NULL,
                "a timed call returned before it had written %s: every call must do all of "
                "the work, and wait for its threads",
                operand_element(check->missed->operand, (ptrdiff_t)check->missed->index).text);
}
