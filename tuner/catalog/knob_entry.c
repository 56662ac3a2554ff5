#include "tuner/catalog/knob_entry.h"

#include "tuner/base/spelling.h"
#include "tuner/catalog/source.h"

static struct knob *find_knob(struct kernel *kernel, const char *name, struct error *error)
{
    struct spelling spelling = {.word = name};
    for (struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++) {
        if (strcmp(knob->name, name) == 0)
            return knob;
        spelling_offer(&spelling, knob->name);
    }
    spelling_error(error, &spelling, "entry", "knob");
    return NULL;
}

bool knob_entry_expand(struct kernel *kernel, const char *text, char *entry, struct error *error)
{
    char expanded[2 * ENTRY_SIZE] = "", name[NAME_SIZE];
    for (const char *at = text; *at; at++) {
        size_t length = text_identifier_length(at + 1);
        if (*at != '{' || at[1 + length] != '}') {
            text_append(expanded, sizeof expanded, "%c", *at);
            continue;
        }
        text_format(name, sizeof name, "%.*s", (int)length, at + 1);
        struct knob *knob = find_knob(kernel, name, error);
        if (!knob)
            return false;
        /* The template's own parameter may have the macro's name, and must not be replaced. */
        if (source_declares(kernel->source, knob->macro))
            text_format(knob->macro, sizeof knob->macro, "HONE_ARGUMENT_%td", knob - kernel->knobs);
        knob->has_macro = true;
        text_append(expanded, sizeof expanded, "%s", knob->macro);
        at += length + 1;
    }
    if (!prototype_is_entry(expanded))
        return fail(error, ERROR_INVALID, "entry",
                    "\"entry\" must be a function's name, such as add or ops::add<float, {block}>, "
                    "not \"%.200s\"",
                    text);
    text_copy(entry, ENTRY_SIZE, text_trim(expanded));
    for (const struct knob *knob = kernel->knobs; knob < kernel->knobs + kernel->knob_count; knob++)
        if (knob->runtime && knob->has_macro && source_mentions(entry, knob->macro))
            return fail(error, ERROR_INVALID, "entry",
                        "the knob \"%s\" is in the entry, so it needs a new build: take it out of "
                        "\"runtime\"",
                        knob->name);
    return true;
}
