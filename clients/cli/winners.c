/* hone winners: all that the store holds. */
#include <stdlib.h>
#include <string.h>

#include "clients/cli/cli.h"
#include "clients/cli/reply.h"
#include "clients/cli/result_rows.h"
#include "tuner/base/arena.h"
#include "tuner/base/json_read.h"
#include "tuner/base/json_write.h"

enum { PAGE_WINNERS = 1000 };

static const struct column columns[] = {
    {"PROBLEM", false},          {"TIME", true},   {"GFLOP/s", true}, {"GB/s", true},
    {"VS DEFAULT|VS DEF", true}, {"STATE", false}, {"WINNER", false}};

/* The winners that have the same device and conditions, which their heading gives. */
struct section {
    struct label heading;
    struct table table;
};

struct listing {
    struct section *sections;
    size_t section_count;
    bool has_noisy;
};

static struct table *table_for(struct listing *listing, const cJSON *winner, struct error *error)
{
    struct section section = {
        .table = {.columns = columns, .column_count = LENGTH(columns), .cuts_last = true}};
    const char *absent = reply_text(winner, "absent");
    text_format(section.heading.text, sizeof section.heading.text, "On %s%s",
                label_conditions(winner).text,
                !*absent                        ? ""
                : strcmp(absent, "device") == 0 ? " (the device is not here)"
                                                : " (the op is not here)");
    for (size_t i = 0; i < listing->section_count; i++)
        if (strcmp(listing->sections[i].heading.text, section.heading.text) == 0)
            return &listing->sections[i].table;
    return array_append(&listing->sections, &listing->section_count, section, error)
               ? &listing->sections[listing->section_count - 1].table
               : NULL;
}

static bool add_winner(struct listing *listing, const cJSON *winner, struct error *error)
{
    const cJSON *problem = json_member(winner, "problem");
    struct table *table = table_for(listing, winner, error);
    if (!table)
        return false;
    listing->has_noisy |= reply_is(winner, "noisy");
    table_cell(table, STYLE_PLAIN, "%s", label_spanned(winner).text);
    /* A span has no one time. */
    result_rows_add_speed(table, json_member(winner, "span") ? NULL : winner,
                          reply_is(winner, "noisy"));
    table_cell(table, STYLE_PLAIN, "%s",
               label_ratio(reply_number(winner, "speedup_vs_default")).text);
    table_cell(table, STYLE_WARNING, "%s", *reply_text(winner, "stale") ? "stale" : "");
    table_cell(table, STYLE_NAME, "%s", label_candidate(winner, problem).text);
    return true;
}

/* Also frees what the listing holds. */
static void print_listing(struct listing *listing)
{
    for (size_t i = 0; i < listing->section_count; i++) {
        if (i > 0)
            putchar('\n');
        say(stdout, STYLE_BOLD, "%s", listing->sections[i].heading.text);
        putchar('\n');
        table_print(&listing->sections[i].table);
    }
    if (listing->has_noisy)
        say(stdout, STYLE_DIM, "\n~ marks a noisy time.\n");
    free(listing->sections);
}

/* Reads every page. The winners are moved to `all` if that is given, and else listed. */
static bool read_pages(struct cli *cli, struct listing *listing, cJSON *all, struct error *error)
{
    struct label next = {""};
    struct call call = {.path = "/winners", .query = cli->fields};
    bool ok = true;
    do {
        struct reply page;
        if (!api_call(cli->api, &call, &page, error))
            return false;
        cJSON *winners = cJSON_GetObjectItemCaseSensitive(page.json, "winners");
        for (cJSON *winner; ok && (winner = cJSON_DetachItemFromArray(winners, 0));) {
            if (all) {
                json_put(all, NULL, winner);
                continue;
            }
            ok = add_winner(listing, winner, error);
            cJSON_Delete(winner);
        }
        text_copy(next.text, sizeof next.text, reply_text(page.json, "next"));
        call = (struct call){.path = next.text};
        reply_free(&page);
    } while (ok && *next.text == '/');
    return ok;
}

/* The pages are joined into one, of the daemon's form. */
static bool print_json(struct cli *cli, struct error *error)
{
    cJSON *json = cJSON_CreateObject(), *all = allocated(json_put_list(json, "winners"), error);
    if (!all || !read_pages(cli, NULL, all, error)) {
        cJSON_Delete(json);
        return false;
    }
    json_put_integer(json, "total", cJSON_GetArraySize(all));
    json_put_string(json, "next", NULL);
    char *text = json_print(json, error);
    if (text)
        reply_print(text);
    free(text);
    return text != NULL;
}

static enum status run_winners(struct cli *cli, struct error *error)
{
    struct label words = {""};
    for (size_t i = 0; i < cli->argument_count; i++)
        text_append(words.text, sizeof words.text, "%s%s", i > 0 ? " " : "", cli->arguments[i]);
    bool is_filtered = *words.text || cli->fields->child;
    if (*words.text)
        json_put_string(cli->fields, "q", words.text);
    json_put_integer(cli->fields, "limit", PAGE_WINNERS);
    if (!cli_connect_to_any(cli, error))
        return STATUS_ERROR;
    if (cli_switch(cli, "json"))
        return print_json(cli, error) ? STATUS_OK : STATUS_ERROR;
    struct listing listing = {0};
    bool ok = read_pages(cli, &listing, NULL, error);
    if (ok && listing.section_count == 0)
        say(stderr, STYLE_DIM, "%s\n",
            is_filtered ? "No winner matches."
                        : "No winners yet. Tune one with: hone bench gemm --n 1024");
    print_listing(&listing);
    return ok ? STATUS_OK : STATUS_ERROR;
}

static const struct flag_group winners_flags = {
    "Flags",
    (const struct flag[]){
        {"stale", FLAG_BOOLEAN, "stale", .help = "only those that should be tuned again"},
        {0},
    },
    .is_common = false,
};

const struct command winners_command = {
    .name = "winners",
    .arguments = "[WORD...]",
    .most = MAX_ARGUMENTS,
    .choices = "/ops",
    .summary = "list the stored winners",
    .description =
        "Lists every stored winner, by device, with those of devices that are not here. "
        "Words keep the winners that have them all, in the problem, the device, the "
        "kernel or the config. A number is a size: 64 also finds 640, and n=64 does not.\n"
        "With no daemon, it reads the store that \"hone tune\" and \"hone run\" keep.",
    .groups = {&winners_flags, &json_flags, &daemon_flags},
    .examples = "hone winners\n"
                "hone winners gemm f64 n=512\n"
                "hone winners --stale --json",
    .run = run_winners,
};
