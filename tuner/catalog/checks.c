#include "tuner/catalog/checks.h"

struct checks_sentence checks_describe(const struct problem *problem)
{
    struct checks_sentence sentence;
    text_format(sentence.text, sizeof sentence.text, "against the %s of %s",
                problem->op->check ? "check" : "reference", problem->op->name);
    return sentence;
}
