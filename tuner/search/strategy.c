#include "tuner/search/strategy.h"

#include <strings.h>

#include "tuner/base/spelling.h"
#include "tuner/search/model.h"
#include "tuner/search/sweep.h"

static const struct strategy auto_strategy = {.name = "auto",
                                              .budgeted = true,
                                              .propose = model_or_sweep,
                                              .free_state = model_free,
                                              .settings = &model_defaults};
static const struct strategy model_strategy = {.name = "model",
                                               .budgeted = true,
                                               .propose = model_propose,
                                               .free_state = model_free,
                                               .settings = &model_defaults};
static const struct strategy exhaustive_strategy = {
    .name = "exhaustive", .lists_space = true, .propose = sweep_in_order};
static const struct strategy random_strategy = {
    .name = "random", .budgeted = true, .propose = sweep_at_random};
static const struct strategy default_strategy = {.name = "default", .defaults_only = true};

const struct strategy *const strategies[] = {&auto_strategy,    &exhaustive_strategy,
                                             &random_strategy,  &model_strategy,
                                             &default_strategy, NULL};

const struct strategy *strategy_find(const char *name, struct error *error)
{
    struct spelling spelling = {.word = name};
    for (const struct strategy *const *strategy = strategies; *strategy; strategy++) {
        if (strcasecmp((*strategy)->name, name) == 0)
            return *strategy;
        spelling_offer(&spelling, (*strategy)->name);
    }
    spelling_error(error, &spelling, "strategy", "strategy");
    return NULL;
}
