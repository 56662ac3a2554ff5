#include "daemon/jobs/fits.h"

#include "daemon/jobs/series.h"

bool fits_put(cJSON *job, const cJSON *results, const struct catalog *catalog, struct error *error)
{
    struct marks marks = {0};
    bool ok = marks_gather(&marks, results, catalog, error);
    cJSON *fits = json_put_list(job, "fits");
    for (size_t first = 0, count = 0; ok && first < marks.count; first += count) {
        struct fit fit;
        count = marks_series_length(&marks, first);
        if (!fit_growth(marks.points + first, count, &fit))
            continue;
        cJSON *object = json_put(fits, NULL, cJSON_Parse(marks.items[first].series));
        json_put_real(object, "exponent", fit.exponent);
        json_put_string(object, "big_o", fit.big_o);
        json_put_real(object, "rms", fit.rms);
    }
    marks_free(&marks);
    return ok;
}
