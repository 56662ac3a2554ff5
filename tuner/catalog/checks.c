#include "tuner/catalog/checks.h"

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

struct label checks_describe(const struct problem *problem)
{
    const struct op *op = problem->op;
    struct label sentence, inputs = {""};
    struct layout layout;
    struct error ignored;
    if (problem_layout(problem, false, &layout, &ignored))
        inputs = checks_describe_draw(DRAW_WIDE, &layout);
    if (op->check)
        text_format(sentence.text, sizeof sentence.text,
                    "By the check of the op %s, on the inputs that it prepares", op->name);
    else
        text_format(sentence.text, sizeof sentence.text,
                    "Element by element against the reference of the op %s%s%.500s", op->name,
                    *inputs.text ? ", on random inputs at several scales (unless its init sets "
                                   "them), with "
                                 : "",
                    inputs.text);
    text_append(sentence.text, sizeof sentence.text,
                "; at the tuned shape, and at ragged ones that the kernel allows.");
    return sentence;
}
