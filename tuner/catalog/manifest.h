/* Reads the kinds of field that op.json and kernels' manifests have in common. What these functions
 * return lives in the arena, and their errors name the field. */
#pragma once

#include "tuner/base/json_read.h"
#include "tuner/catalog/source.h"
#include "tuner/space/expr.h"

enum origin { ORIGIN_BUILT_IN, ORIGIN_FOLDER, ORIGIN_UPLOAD };

struct kernel;

/* The file that is being read, and where its contents and its error go. */
struct manifest {
    const char *path;
    struct arena *arena;
    struct error *error;
    struct source_places places; /* but for `files`, which are the manifest's own */
    enum origin origin;
    bool (*choose_toolchain)(struct kernel *kernel, struct error *error); /* It may be NULL. */
};

/* `name` has NAME_SIZE bytes, and must be an identifier that is no word of the expressions. */
bool manifest_name(const struct manifest *manifest, const char *text, const char *field,
                   char *name);

/* Reads the member "name" of `object` as such a name. */
bool manifest_own_name(const struct manifest *manifest, const cJSON *object, char *name);

/* These leave their result alone if the member is absent. */
bool manifest_text(const struct manifest *manifest, const cJSON *object, const char *key,
                   const char **text);
bool manifest_dtypes(const struct manifest *manifest, const cJSON *object, unsigned allowed,
                     unsigned *dtypes);
bool manifest_source(const struct manifest *manifest, const cJSON *object, const char *key,
                     const char **source);

/* Reads the source that the member `key` gives this name to, among others. */
bool manifest_source_named(const struct manifest *manifest, const cJSON *object, const char *key,
                           const char *name, const char **source);

/* Checks the member "files", if it is there: the sources' texts by name, in place of the disk. */
bool manifest_files(const struct manifest *manifest, const cJSON *object);

/* Reads a list of strings, or one string, into an array that ends with NULL. It is empty if the
 * member is absent. */
const char **manifest_texts(const struct manifest *manifest, const cJSON *object, const char *key);

/* Parses a string, an integer or a boolean. Leaves `*expr` alone if `json` is NULL. */
bool manifest_expr(const struct manifest *manifest, const cJSON *json, const char *field,
                   const struct scope *scope, const struct expr **expr);

/* This one also refuses an expression that is a list. */
bool manifest_scalar(const struct manifest *manifest, const cJSON *json, const char *field,
                     const struct scope *scope, const struct expr **expr);

/* Adds the entries of the member "let" to the scope, which must hold every variable that they may
 * read. Each may use those before it. */
bool manifest_let(const struct manifest *manifest, const cJSON *object, struct scope *scope);

/* Checks that a member, if it is there, is an object or a list of at most `limit` items. */
bool manifest_object(const struct manifest *manifest, const cJSON *json, size_t limit);
bool manifest_list(const struct manifest *manifest, const cJSON *json, size_t limit);
