/* A program on libhone that a test can steer: it answers each line of its input with one line. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <hone/hone.h>

enum { THREADS = 8, ROUNDS = 150 };

struct racer {
    struct hone *client;
    const char *query;
    int index, wrong;
};

/* Each thread has a failure of its own to keep, and now and then empties the cache. */
static void *race(void *context)
{
    struct racer *racer = context;
    char op[32], query[64];
    snprintf(op, sizeof op, "\"nothing%d\"", racer->index);
    snprintf(query, sizeof query, "op=nothing%d", racer->index);
    for (int round = 0; round < ROUNDS; round++) {
        struct hone_best *best = hone_best(racer->client, racer->query);
        if (round % 50 == racer->index)
            hone_set_cache_ms(racer->client, 60000);
        racer->wrong += hone_best(racer->client, query) || hone_knob(best, "us", -1) != 100 ||
                        !strstr(hone_error(racer->client), op);
        hone_best_free(best);
    }
    return NULL;
}

static int count_wrong_in_threads(struct hone *client, const char *query)
{
    pthread_t threads[THREADS];
    struct racer racers[THREADS];
    int wrong = 0;
    for (int i = 0; i < THREADS; i++) {
        racers[i] = (struct racer){client, query, i, 0};
        if (pthread_create(&threads[i], NULL, race, &racers[i]) != 0)
            abort();
    }
    for (int i = 0; i < THREADS; i++) {
        pthread_join(threads[i], NULL);
        wrong += racers[i].wrong;
    }
    return wrong;
}

static void describe(struct hone *client, const char *query)
{
    struct hone_best *best = hone_best(client, query);
    printf("%s|%ld|%s|%s%s|%.9g|%.9g|%s", hone_best_kernel(best), hone_knob(best, "us", -1),
           hone_knob_text(best, "fault", "fallback"), hone_best_is_exact(best) ? "exact" : "",
           hone_best_is_stale(best) ? " stale" : "", hone_best_time_us(best),
           hone_best_gflops(best), best ? "" : hone_error(client));
    hone_best_free(best);
}

static void print_reply(struct hone *client, const char *query)
{
    struct hone_best *best = hone_best(client, query);
    printf("%.*s", (int)strcspn(hone_best_json(best), "\n"), hone_best_json(best));
    hone_best_free(best);
}

static void obey(struct hone *client, const char *verb, char *argument)
{
    char *rest = NULL;
    long number = strtol(argument, &rest, 10);
    if (strcmp(verb, "best") == 0)
        describe(client, argument);
    else if (strcmp(verb, "json") == 0)
        print_reply(client, argument);
    else if (strcmp(verb, "threads") == 0)
        printf("%d", count_wrong_in_threads(client, argument));
    else if (strcmp(verb, "timeout") == 0)
        hone_set_timeout_ms(client, number);
    else if (strcmp(verb, "cache") == 0)
        hone_set_cache_ms(client, number);
    else if (strcmp(verb, "tune") == 0)
        printf("%ld", hone_tune(client, argument));
    else if (strcmp(verb, "wait") == 0)
        printf("%d", (int)hone_wait(client, number, strtol(rest, NULL, 10)));
    else if (strcmp(verb, "cancel") == 0)
        printf("%d", (int)hone_cancel(client, number));
    else
        fputs(hone_error(client), stdout);
}

/* With an argument, it has no client at all. */
int main(int argc, char **argv)
{
    (void)argv;
    struct hone *client = argc > 1 ? NULL : hone_open(NULL);
    for (char line[4096]; fgets(line, sizeof line, stdin);) {
        char *rest = line;
        const char *verb = strsep(&rest, " ");
        obey(client, verb, strsep(&rest, "\n"));
        putchar('\n');
        fflush(stdout);
    }
    hone_close(client);
    return 0;
}
