#include "tuner/catalog/checks.h"

#include "tuner/catalog/kernel.h"

struct label checks_describe_draw(enum draw draw, const struct layout *layout)
{
    struct label sentence = {""};
    const struct operand *end = layout->operands + layout->count;
    for (const struct operand *each = layout->operands; each < end; each++) {
        if (!operand_is_drawn(each))
            continue;
        const struct operand *next = each + 1;
        while (next < end && !operand_is_drawn(next))
            next++;
        struct interval own = draw_interval(draw_of_input(draw, layout, each), each);
        struct interval following =
            next < end ? draw_interval(draw_of_input(draw, layout, next), next) : own;
        text_append(sentence.text, sizeof sentence.text, "%s", each->name);
        if (next == end || own.least != following.least || own.greatest != following.greatest)
            text_append(sentence.text, sizeof sentence.text, " from %.10g to %.10g", own.least,
                        own.greatest);
        text_append(sentence.text, sizeof sentence.text, "%s", next < end ? ", " : "");
    }
    return sentence;
}

static struct label describe_standard(const struct op *op)
{
    struct label label;
    if (op->has_answers)
        text_format(label.text, sizeof label.text, "the given answers");
    else if (op_trusts_default(op))
        text_format(label.text, sizeof label.text,
                    "the default config of %s, as the op has no reference",
                    op->reference_kernel ? op->reference_kernel->name : "its kernel");
    else
        text_format(label.text, sizeof label.text, "the reference of the op %s", op->name);
    return label;
}

struct label checks_describe(const struct problem *problem)
{
    const struct op *op = problem->op;
    struct label sentence, inputs = {""}, given = {""};
    struct layout layout;
    struct error ignored;
    if (op->is_run_by_client) {
        text_copy(sentence.text, sizeof sentence.text, op->checked);
        return sentence;
    }
    if (problem_layout(problem, false, &layout, &ignored))
        inputs = checks_describe_draw(DRAW_WIDE, &layout);
    for (const struct arg *arg = op->args; arg < op->args + op->arg_count; arg++)
        if (*arg->data.id.hex)
            text_append(given.text, sizeof given.text, "%s%s",
                        *given.text ? ", " : ", on the given data for ", arg->name);
    if (op->check)
        text_format(sentence.text, sizeof sentence.text,
                    "By the check of the op %s, on the inputs that it prepares", op->name);
    else
        text_format(sentence.text, sizeof sentence.text,
                    "Element by element against %s%.200s%s%s%.400s", describe_standard(op).text,
                    given.text, *inputs.text ? ", on random inputs at several scales" : "",
                    !*inputs.text   ? ""
                    : op->reference ? " (unless its init sets them), with "
                                    : ", with ",
                    inputs.text);
    text_append(sentence.text, sizeof sentence.text,
                op_has_one_shape(op)
                    ? "; only at the tuned shape."
                    : "; at the tuned shape, and at ragged ones that the kernel allows.");
    return sentence;
}
