/* search-score SPACE.csv FIRST_SEED SEEDS TRIALS [OTHER.csv] [SETTING=VALUE...]
 *
 * Prints the mean score of `auto` after each trial, with some of the model's settings changed,
 * and after a search of the other space if there is one.
 * tests/bench/search uses it to compare settings. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/search/recording.h"
#include "tuner/search/strategy.h"

enum { MAX_TRIALS = 2000 };

#define SETTING(name) #name "=", offsetof(struct model_settings, name)
static const struct {
    const char *prefix;
    size_t offset;
} known_settings[] = {
    {SETTING(opening)},     {SETTING(position_length)},  {SETTING(power_length)},
    {SETTING(noise)},       {SETTING(tied_share)},       {SETTING(exploration)},
    {SETTING(power_prior)}, {SETTING(prior_belief)},     {SETTING(prior_doubt)},
    {SETTING(prior_noise)}, {SETTING(prior_tied_share)},
};

struct tally {
    size_t trials;
    double best_us;
    double speeds[MAX_TRIALS]; /* the inverse of the best time so far, summed over the seeds */
};

static void count_trial(void *context, const struct recorded_row *row)
{
    struct tally *tally = context;
    tally->best_us = fmin(tally->best_us, row->time_us);
    tally->speeds[tally->trials++] += 1 / tally->best_us;
}

static bool change(struct model_settings *settings, const char *word, struct error *error)
{
    for (size_t i = 0; i < LENGTH(known_settings); i++) {
        size_t length = strlen(known_settings[i].prefix);
        if (strncmp(word, known_settings[i].prefix, length) != 0)
            continue;
        double value = strtod(word + length, NULL);
        memcpy((char *)settings + known_settings[i].offset, &value, sizeof value);
        return true;
    }
    return fail(error, ERROR_UNKNOWN, NULL, "%s sets nothing that the model has", word);
}

static bool score(const struct recording *recording, const struct recording *earlier, char **words,
                  struct error *error)
{
    uint64_t first_seed = strtoull(words[0], NULL, 10);
    size_t seeds = strtoul(words[1], NULL, 10);
    size_t trials = strtoul(words[2], NULL, 10);
    if (seeds == 0 || trials > MAX_TRIALS)
        return fail(error, ERROR_LIMIT, NULL, "give a seed or more, and %d trials at most",
                    MAX_TRIALS);
    struct strategy strategy = *strategies[0];
    struct model_settings settings = *strategy.settings;
    strategy.settings = &settings;
    for (char **word = words + 3 + (earlier != NULL); *word; word++)
        if (!change(&settings, *word, error))
            return false;
    struct tally tally = {0};
    for (size_t i = 0; i < seeds; i++) {
        tally.trials = 0;
        tally.best_us = INFINITY;
        struct replay replay = {&strategy, first_seed + i, trials, count_trial, &tally, earlier};
        if (!recording_replay(recording, &replay, error))
            return false;
    }
    for (size_t i = 0; i < tally.trials; i++)
        printf("%.5f\n", recording->best_us * tally.speeds[i] / (double)seeds);
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fputs("usage: search-score SPACE.csv FIRST_SEED SEEDS TRIALS [OTHER.csv] "
              "[SETTING=VALUE...]\n",
              stderr);
        return 2;
    }
    struct error error;
    struct recording recording, earlier = {0};
    bool has_earlier = argc > 5 && !strchr(argv[5], '=');
    bool good = recording_read(&recording, argv[1], &error) &&
                (!has_earlier || recording_read(&earlier, argv[5], &error)) &&
                score(&recording, has_earlier ? &earlier : NULL, argv + 2, &error);
    recording_free(&earlier);
    recording_free(&recording);
    if (!good)
        fprintf(stderr, "search-score: %s\n", error.message);
    return !good;
}
