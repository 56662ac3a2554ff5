/* What `hone tune` and `hone compare` share: their flags, turned into an op and kernels' manifests,
 * which are uploaded as `hone add` would. Files are named by their absolute paths, less the first
 * slash, so that the upload's root is "/". */
#pragma once

#include "clients/cli/cli.h"
#include "clients/cli/upload_body.h"

enum { MAX_TRANSLATED_KERNELS = 2 };

/* Of two kernels, the first has this suffix, and stands in for a missing reference. */
#define TRUSTED_SUFFIX "_old"

/* The caller frees it, also after a failure. A zeroed one is empty. */
struct translation {
    struct upload_body op, kernels[MAX_TRANSLATED_KERNELS];
    size_t kernel_count;
    bool is_for_gpu, has_one_size;
    struct reply loaded_op; /* This is the op as the daemon has read it. */
};

/* The flags that describe a function, and those that say how a GPU's is launched. */
extern const struct flag_group function_flags, launch_flags;

/* Starts the op, and a kernel with no fields. */
bool translation_start(struct translation *translation, struct error *error);

/* Gives the newest kernel its source. */
bool translation_set_source(struct translation *translation, const char *path, struct error *error);

/* Adds what the flags say to the op; and to the newest kernel, whose `entry` may be NULL. */
bool translation_describe_op(struct translation *translation, const struct cli *cli,
                             struct error *error);
bool translation_describe_kernel(struct translation *translation, const struct cli *cli,
                                 const char *entry, struct error *error);

/* Names the op after its function, its first kernel and `identity`, and uploads it. It then adds
 * its dims and the device to the request in cli->fields. */
bool translation_send_op(struct translation *translation, struct cli *cli, const char *identity,
                         struct error *error);

/* Uploads a kernel, whose name is the op's and then the suffix. */
bool translation_send_kernel(struct translation *translation, struct cli *cli, size_t index,
                             const char *suffix, struct error *error);

void translation_free(struct translation *translation);

/* Adds a file or a folder under the name that it has in an upload, after `prefix`. */
bool translation_put_path(cJSON *parent, const char *key, const char *prefix, const char *path,
                          struct error *error);

/* Works as strsep does, at the commas that are outside brackets and quotes, and trims the item. */
char *translation_cut_item(char **list);

/* Gives the object or the list under a key, which is made if it is not there. */
cJSON *translation_object(cJSON *parent, const char *key);
cJSON *translation_list(cJSON *parent, const char *key);
