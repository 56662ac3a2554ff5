#include "daemon/report/cells.h"

#include <math.h>
#include <stdlib.h>

const cJSON *cell_at(const struct report_row *row, const struct column *column)
{
    const cJSON *part = column->is_knob ? json_member(row->measured, "config")
                                        : json_member(row->result, "problem");
    return json_member(part, column->name);
}

double cell_number(const cJSON *cell)
{
    if (!cJSON_IsRaw(cell))
        return cJSON_GetNumberValue(cell);
    return strcmp(cell->valuestring, "null") == 0 ? (double)NAN : strtod(cell->valuestring, NULL);
}

void cell_write(FILE *out, const cJSON *cell)
{
    if (cJSON_IsString(cell))
        fputs(cell->valuestring, out);
    else if (cJSON_IsBool(cell))
        fputs(cJSON_IsTrue(cell) ? "true" : "false", out);
    else if (!isnan(cell_number(cell)))
        fprintf(out, "%.15g", cell_number(cell));
}

char *cells_label(const cJSON *object, struct error *error)
{
    char *text = NULL;
    size_t length = 0;
    const cJSON *member = NULL;
    FILE *out = text_stream_open(&text, &length);
    if (!out)
        return allocated(NULL, error);
    cJSON_ArrayForEach (member, object) {
        fprintf(out, "%s%s=", member == object->child ? "" : " ", member->string);
        cell_write(out, member);
    }
    return allocated(text_stream_close(out, &text) ? text : NULL, error);
}

bool cells_write_json(FILE *out, const char *before, cJSON *json, struct error *error)
{
    char *text = json_print(json, error);
    if (!text)
        return false;
    fprintf(out, "%s%s", before, text);
    free(text);
    return true;
}
