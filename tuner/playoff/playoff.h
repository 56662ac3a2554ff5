/* The end of a tuning: the play-off, and a last check of those that will be reported. */
#pragma once

#include "tuner/tuning/tuning_state.h"

/* The outcome lives in the logbook's arena. */
bool finals_hold(struct tuning_state *tuning_state, const struct incumbent *incumbents,
                 size_t count, struct outcome *outcome, struct error *error);
