/* Every setting and flag. The parser, --help, honed(8) and the commented settings file are all made
 * from this table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum setting_kind {
    KIND_TEXT,
    KIND_TEXTS,
    KIND_PATH,
    KIND_PATHS,
    KIND_COUNT,
    KIND_BYTES,
    KIND_SWITCH,
    KIND_SET,
    KIND_CONFIG, /* names a settings file */
    KIND_ACTION, /* a path for something that honed does in place of serving */
};

struct setting {
    const char *name; /* of the flag; in a file, `_` may stand for `-` */
    size_t offset;    /* in struct settings */
    enum setting_kind kind;
    const char *placeholder;
    const char *fallback; /* may be NULL */
    const char *help;
};

extern const struct setting settings_table[]; /* ends with a row that has no name */

static inline bool setting_is_flag_only(const struct setting *setting)
{
    return setting->kind == KIND_CONFIG || setting->kind == KIND_ACTION;
}
