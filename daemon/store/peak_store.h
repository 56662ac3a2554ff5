/* The measurements that a device's roofline is drawn from. */
#pragma once

#include "daemon/core/json_forms.h"
#include "daemon/store/store.h"
#include "tuner/measure/roofline.h"

/* A peak is the best that was ever seen, so a slower time for the same problem changes nothing.
 * Nor does one from part of the cores, from cold caches or with transfers. */
bool store_put_peak(struct store *store, const struct subject *subject, double time_us,
                    struct error *error);

bool store_roofline(struct store *store, const struct device *device, struct roofline *roofline,
                    struct error *error);

/* The least time that the subject could take; NaN if that is not known. */
bool store_roofline_time(struct store *store, const struct subject *subject, double *time_us,
                         struct error *error);
