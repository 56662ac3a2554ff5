/* hone-replay: runs the daemon's strategies against a recorded space. */
#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/search/recording.h"
#include "tuner/search/strategy.h"

enum { EXIT_USAGE = 2 };

static const char usage[] =
    "usage: hone-replay SPACE.csv --max-trials N --seed S [--strategy NAME] [--after OTHER.csv]\n";

static const char help[] =
    "\n"
    "Runs a search strategy against a recorded space, and prints the 0-based data row of each\n"
    "config that it tries, in order. The strategy sees a time only after trying its config.\n"
    "\n"
    "  SPACE.csv        a header, then a row for each legal config: a column for each knob\n"
    "                   (integers or names), then time_us, which is empty for a failure\n"
    "  --max-trials N   stop after N configs, or when all have been tried\n"
    "  --seed S         the same seed gives the same rows\n"
    "  --strategy NAME  auto (the default), model, random or exhaustive; a recording has no\n"
    "                   default config, so the strategy `default` tries nothing\n"
    "  --after OTHER.csv\n"
    "                   first search the same kernel's space on another device, for 200 trials\n";

struct arguments {
    const char *path;
    const char *max_trials;
    const char *seed;
    const char *strategy;
    const char *after;
    bool wants_help;
};

static bool read_arguments(int argc, char **argv, struct arguments *arguments, struct error *error)
{
    static const struct option options[] = {{"max-trials", required_argument, NULL, 'n'},
                                            {"seed", required_argument, NULL, 's'},
                                            {"strategy", required_argument, NULL, 't'},
                                            {"after", required_argument, NULL, 'a'},
                                            {"help", no_argument, NULL, 'h'},
                                            {0}};
    for (int option; (option = getopt_long(argc, argv, "-:h", options, NULL)) != -1;) {
        if (option == 'n')
            arguments->max_trials = optarg;
        else if (option == 's')
            arguments->seed = optarg;
        else if (option == 't')
            arguments->strategy = optarg;
        else if (option == 'a')
            arguments->after = optarg;
        else if (option == 'h')
            arguments->wants_help = true;
        else if (option == ':')
            return fail(error, ERROR_MISSING, NULL, "%s needs a value", argv[optind - 1]);
        else if (option == '?' && optopt)
            return fail(error, ERROR_UNKNOWN, NULL, "unknown option -%c", optopt);
        else if (option == '?')
            return fail(error, ERROR_UNKNOWN, NULL, "unknown option %s", argv[optind - 1]);
        else if (arguments->path)
            return fail(error, ERROR_INVALID, NULL, "give one space, not also %s", optarg);
        else
            arguments->path = optarg;
    }
    return true;
}

static bool read_number(const char *text, const char *flag, unsigned least, uint64_t *number,
                        struct error *error)
{
    if (!text)
        return fail(error, ERROR_MISSING, NULL, "%s is missing", flag);
    char *end = NULL;
    errno = 0;
    *number = strtoull(text, &end, 10);
    if (*text < '0' || *text > '9' || *end || errno || *number < least)
        return fail(error, ERROR_INVALID, NULL,
                    "%s must be a whole number from %u to 2^64 - 1, not \"%s\"", flag, least, text);
    return true;
}

static bool plan(const struct arguments *arguments, struct replay *replay, struct error *error)
{
    if (!arguments->path)
        return fail(error, ERROR_MISSING, NULL, "SPACE.csv is missing");
    uint64_t max_trials = 0;
    if (!read_number(arguments->max_trials, "--max-trials", 1, &max_trials, error) ||
        !read_number(arguments->seed, "--seed", 0, &replay->seed, error))
        return false;
    replay->max_trials = max_trials;
    replay->strategy = strategy_find(arguments->strategy, error);
    return replay->strategy != NULL;
}

static void print_row(void *context, const struct recorded_row *row)
{
    fprintf(context, "%zu\n", row->index);
}

int main(int argc, char **argv)
{
    struct error error;
    struct arguments arguments = {.strategy = strategies[0]->name};
    struct replay replay = {.on_trial = print_row, .context = stdout};
    bool good = read_arguments(argc, argv, &arguments, &error);
    if (arguments.wants_help) {
        printf("%s%s", usage, help);
        return EXIT_SUCCESS;
    }
    if (!good || !plan(&arguments, &replay, &error)) {
        fprintf(stderr, "hone-replay: %s\n%s", error.message, usage);
        return EXIT_USAGE;
    }
    struct recording recording, earlier = {0};
    replay.earlier = arguments.after ? &earlier : NULL;
    good = recording_read(&recording, arguments.path, &error) &&
           (!arguments.after || recording_read(&earlier, arguments.after, &error)) &&
           recording_replay(&recording, &replay, &error);
    recording_free(&recording);
    recording_free(&earlier);
    if (good && (fflush(stdout) != 0 || ferror(stdout)))
        good = fail_errno(&error, "cannot write the rows");
    if (!good)
        fprintf(stderr, "hone-replay: %s\n", error.message);
    return good ? EXIT_SUCCESS : EXIT_FAILURE;
}
