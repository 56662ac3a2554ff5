#include "daemon/winners/ranking_line.h"

#include <stdlib.h>

#include "tuner/base/winner_line.h"

static void put_winner(cJSON *object, const struct winner *winner, const char *here)
{
    json_put_string(object, "kernel", winner->kernel);
    json_put_boolean(object, "library", winner->library);
    json_put(object, "config", config_to_json(&winner->config));
    wire_put_time(object, winner->time_us, winner->samples);
    json_put_boolean(object, "noisy", winner->noisy);
    json_put_real(object, "speedup_vs_default", winner->speedup_vs_default);
    json_put_string(object, "measured_at", winner->measured_at);
    json_put_string(object, "measured_on", winner->origin[0] ? winner->origin : here);
    json_put(object, "measured_with", wire_provenance(&winner->provenance));
    json_put_raw(object, "ties", winner->ties);
}

static char *print_line(const struct ranking *ranking, size_t runners_up, const char *here,
                        struct error *error)
{
    const struct winner_key *key = &ranking->key;
    cJSON *object = cJSON_CreateObject();
    json_put_integer(object, "format",
                     ranking->winners->selector ? WINNER_LINE_FORMAT : SHAPE_LINE_FORMAT);
    json_put_string(object, "device", key->device);
    json_put_string(object, "op", key->op);
    json_put_string(object, "dtype", key->dtype);
    json_put_raw(object, "shape", key->shape);
    json_put_raw(object, "options", key->options);
    json_put_string(object, "cache", key->conditions.cold ? "cold" : "hot");
    json_put_integer(object, "max_threads", key->conditions.max_threads);
    json_put_boolean(object, "transfers", key->conditions.transfers);
    put_winner(object, ranking->winners, here);
    if (ranking->winners->selector)
        json_put_raw(object, "selector", ranking->winners->selector);
    cJSON *others = json_put_list(object, "runners_up");
    for (const struct winner *other = ranking->winners->next; other && runners_up--;
         other = other->next)
        put_winner(json_put_object(others, NULL), other, here);
    return json_print(object, error);
}

char *ranking_line_write(const struct ranking *ranking, const char *here, struct error *error)
{
    size_t runners_up = 0;
    for (const struct winner *other = ranking->winners->next; other; other = other->next)
        runners_up++;
    char *line = print_line(ranking, runners_up, here, error);
    while (line && runners_up > 0 && strlen(line) > MAX_LINE_BYTES) {
        runners_up = runners_up * MAX_LINE_BYTES / strlen(line);
        free(line);
        line = print_line(ranking, runners_up, here, error);
    }
    return line;
}
