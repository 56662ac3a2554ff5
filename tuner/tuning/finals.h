/* The end of a tuning: the play-off, and a last check of those that will be reported. */
#ifndef HONE_FINALS_H
#define HONE_FINALS_H

#include "tuner/tuning/logbook.h"

/* The outcome lives in the logbook's arena. */
bool finals_hold(struct logbook *logbook, const struct incumbent *incumbents, size_t count,
                 struct outcome *outcome, struct error *error);

#endif
