/* Asks how many threads a sum of N floats should use, and has it tuned if nobody has yet.
 *
 *     cc lookup.c $(pkg-config --cflags --libs hone) -o lookup && ./lookup 100000
 */
#include <stdio.h>
#include <stdlib.h>

#include <hone/hone.h>

int main(int argc, char **argv)
{
    long n = argc > 1 ? strtol(argv[1], NULL, 10) : 100000;
    char query[64], request[128];
    snprintf(query, sizeof query, "op=reduce&n=%ld", n);
    snprintf(request, sizeof request, "%s&budget_s=2", query);

    struct hone *client = hone_open(NULL);
    struct hone_best *best = hone_best(client, query);
    if (!hone_best_is_exact(best) &&
        hone_wait(client, hone_tune(client, request), 30000) == HONE_DONE) {
        hone_best_free(best);
        best = hone_best(client, query);
    }

    if (best)
        printf("%s takes %.2f us\n", hone_best_kernel(best), hone_best_time_us(best));
    else
        printf("not tuned: %s\n", hone_error(client));
    printf("threads: %ld\n", hone_knob(best, "threads", 1));

    hone_best_free(best);
    hone_close(client);
    return 0;
}
