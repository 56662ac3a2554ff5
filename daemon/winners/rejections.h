/* A candidate that was wrong, crashed or could not launch on a problem is rejected for it, and no
 * look-up offers it there until its source changes. A later pass lifts a crash or a failed launch,
 * which the machine may have caused. It lifts a wrong result only if the compiler, a library, the
 * driver or a constraint on the dims has changed, as a race passes most of the time. */
#pragma once

#include "daemon/core/json_forms.h"
#include "daemon/core/node.h"

/* Returns a hash of a kernel's name and a config, whatever the order of the knobs. It is kept in
 * the store, so it must not change. */
uint64_t candidate_id(const char *kernel, const struct config *config);

/* Rejects the candidate for the subject if the status is wrong, crash or launch error. */
bool rejections_note(const struct node *node, const struct subject *subject,
                     const struct candidate *candidate, enum trial_status status,
                     const char *message, struct error *error);

/* For a candidate that has passed a finalist's checks: lifts its rejection if that may be done, and
 * else turns the verdict to `wrong`. */
bool rejections_review(const struct node *node, const struct subject *subject,
                       const struct candidate *candidate, struct verdict *verdict,
                       struct error *error);

/* The candidates that are rejected for one problem. */
struct rejections {
    uint64_t *ids; /* sorted; the caller frees them, also on failure */
    size_t count;
};

/* `is_quick` is as in struct lookup. */
bool rejections_at(const struct node *node, const struct subject *subject, bool is_quick,
                   struct rejections *rejections, struct error *error);
bool rejections_have(const struct rejections *rejections, uint64_t id);

/* Lists, in the arena, the subject's problem at each shape for which the candidate is rejected. */
bool rejections_of(const struct node *node, const struct subject *subject,
                   const struct candidate *candidate, struct arena *arena,
                   const struct problem **problems, size_t *count, struct error *error);
