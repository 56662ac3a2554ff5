#include "daemon/catalog/catalog_manager.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

#include "daemon/catalog/upload_check.h"
#include "daemon/catalog/upload_store.h"
#include "daemon/core/log.h"
#include "daemon/winners/winner_index.h"
#include "tuner/base/file.h"
#include "tuner/base/spelling.h"
#include "tuner/toolchain/toolchain.h"

enum { MAX_UPLOADS = 1024, KEPT_GENERATED_OPS = 128 };

static bool takes_uploads(const struct node *node)
{
    return node->host->confined || node->settings->trust_uploads;
}

/* A folder that is missing at the start is a mistake in the settings. Later, the rest go on. */
static struct catalog *gather(const struct node *node, const struct upload_store *uploads,
                              bool is_first, struct error *error)
{
    char built_in[PATH_MAX];
    if (!node_own_path(built_in, "share/hone/kernels", error))
        return NULL;
    struct catalog_sources sources = {.built_in = built_in,
                                      .folders = node->settings->kernels.items,
                                      .secrets = node->state,
                                      .uploads = uploads->items,
                                      .upload_count = takes_uploads(node) ? uploads->count : 0,
                                      .folders_may_be_gone = !is_first};
    if (takes_uploads(node))
        sources.readable = &node->host->confinement.readable;
    sources.choose_toolchain = toolchain_choose;
    return catalog_gather(&sources, error);
}

/* Takes the catalog over, also on failure. The caller holds the change lock. */
static bool publish(const struct node *node, struct catalog *catalog, struct error *error)
{
    const struct catalog *former = node->catalog_slot->newest;
    catalog->version = former ? former->version + 1 : 0;
    if (!winner_index_load(node, catalog, error)) {
        catalog_free(catalog);
        return false;
    }
    node_set_catalog(node, catalog);
    return true;
}

bool catalog_manager_load(const struct node *node, struct error *error)
{
    pthread_mutex_lock(&node->catalog_slot->change_lock);
    struct upload_store uploads;
    bool is_first = !node->catalog_slot->newest;
    struct catalog *catalog = upload_store_read(&uploads, node->uploads, error)
                                  ? gather(node, &uploads, is_first, error)
                                  : NULL;
    if (catalog && uploads.count > 0 && !takes_uploads(node))
        log_line("not loaded: the uploads in %s, as their code would not be confined",
                 node->uploads);
    for (size_t i = 0; catalog && i < catalog->fault_count; i++)
        log_line("not loaded: %s", catalog->faults[i].error.message);
    upload_store_free(&uploads);
    bool ok = catalog && publish(node, catalog, error);
    pthread_mutex_unlock(&node->catalog_slot->change_lock);
    return ok;
}

/* Fails if the name is that of something which is not an upload. */
static bool is_upload_name(const struct catalog *catalog, enum entry_kind kind, const char *name,
                           const char *advice, struct error *error)
{
    const struct op *op = kind == ENTRY_OP ? catalog_op(catalog, name, NULL) : NULL;
    const struct kernel *kernel =
        kind == ENTRY_OP ? NULL : catalog_kernel(catalog, name, NULL, NULL);
    enum origin origin = op ? op->origin : kernel ? kernel->origin : ORIGIN_UPLOAD;
    return origin == ORIGIN_UPLOAD ||
           fail(error, ERROR_INVALID, "name", "the %s %s %s: %s", entry_kind_names[kind], name,
                origin == ORIGIN_BUILT_IN ? "is built in" : "comes from a --kernels folder",
                advice);
}

static bool has_loaded(const struct catalog *catalog, const struct upload *upload,
                       struct error *error)
{
    const struct fault *fault = catalog_fault(catalog, upload->kind, upload->name);
    if (!is_upload_name(catalog, upload->kind, upload->name,
                        "an upload cannot replace it, so choose another name", error))
        return false;
    if (!fault || fault->origin != ORIGIN_UPLOAD)
        return true;
    *error = fault->error;
    return false;
}

/* The catalog as it would be with the upload. That comes last, so a clash of names is its fault. */
static struct catalog *gather_with(const struct node *node, const struct upload *upload,
                                   bool *replaces, struct error *error)
{
    struct upload_store uploads;
    bool ok = upload_store_read(&uploads, node->uploads, error);
    *replaces = upload_store_drop(&uploads, upload->kind, upload->name);
    ok = ok && (uploads.count < MAX_UPLOADS ||
                fail(error, ERROR_LIMIT, NULL,
                     "there are %d uploads, which is the limit: delete some", MAX_UPLOADS));
    struct catalog *catalog = ok && upload_store_append(&uploads, upload, error)
                                  ? gather(node, &uploads, false, error)
                                  : NULL;
    upload_store_free(&uploads);
    if (catalog && has_loaded(catalog, upload, error))
        return catalog;
    catalog_free(catalog);
    return NULL;
}

/* A kernel for a kind of device that is not here cannot be built, and passes. */
static bool check_upload(const struct node *node, const struct catalog *catalog,
                         const struct upload *upload, const atomic_bool *stop, struct error *error)
{
    if (upload->kind == ENTRY_OP) {
        const struct op *op = catalog_op(catalog, upload->name, NULL);
        return op->is_run_by_client || upload_check_op(&node->devices->items[0], op, stop, error);
    }
    const struct kernel *kernel = catalog_kernel(catalog, upload->name, NULL, NULL);
    for (size_t i = 0; !kernel->op->is_run_by_client && i < node->devices->count; i++)
        if (node->devices->items[i].type->kind == kernel->device)
            return upload_check_kernel(&node->devices->items[i], kernel, stop, error);
    return true;
}

/* Each tuning of other data makes an op, and these must not use up the room for uploads. The
 * winners of one that is removed stay. If the removal fails, the next upload tries again. */
static void remove_oldest_generated_op(const struct node *node)
{
    const struct catalog *catalog = node_hold_catalog(node);
    const struct op *oldest = NULL;
    double oldest_s = INFINITY;
    size_t count = 0;
    for (size_t i = 0; i < catalog->op_count; i++) {
        const struct op *op = catalog->ops[i];
        if (!op->is_generated || op->origin != ORIGIN_UPLOAD)
            continue;
        double saved_s = upload_store_saved_s(node->uploads, ENTRY_OP, op->name);
        oldest = saved_s < oldest_s ? op : oldest;
        oldest_s = fmin(oldest_s, saved_s);
        count++;
    }
    if (oldest && count > KEPT_GENERATED_OPS) {
        for (size_t i = 0; i < catalog->kernel_count; i++)
            if (catalog->kernels[i]->op == oldest)
                catalog_manager_delete(node, ENTRY_KERNEL, catalog->kernels[i]->name,
                                       &(struct error){0});
        catalog_manager_delete(node, ENTRY_OP, oldest->name, &(struct error){0});
    }
    catalog_free(catalog);
}

/* The lock is not held while compilers run, so the catalog is gathered again afterwards. */
bool catalog_manager_put(const struct node *node, const struct upload *upload,
                         const atomic_bool *stop, bool *replaced, struct error *error)
{
    if (!takes_uploads(node))
        return fail(error, ERROR_FORBIDDEN, NULL,
                    "uploads are refused, as their code would not be confined (%s): put the files "
                    "in a --kernels folder instead, or set trust-uploads",
                    node->host->why_unconfined.message);
    struct catalog *catalog =
        node_has_disk_space(node, error) ? gather_with(node, upload, replaced, error) : NULL;
    bool ok = catalog && check_upload(node, catalog, upload, stop, error);
    catalog_free(catalog);
    if (!ok)
        return false;
    pthread_mutex_lock(&node->catalog_slot->change_lock);
    catalog = gather_with(node, upload, replaced, error);
    ok = catalog && upload_store_save(node->uploads, upload, error);
    if (!ok)
        catalog_free(catalog);
    ok = ok && publish(node, catalog, error) && path_sync(node->uploads, error);
    pthread_mutex_unlock(&node->catalog_slot->change_lock);
    if (ok)
        log_line("the %s %s was uploaded", entry_kind_names[upload->kind], upload->name);
    if (ok && upload->kind == ENTRY_OP)
        remove_oldest_generated_op(node);
    return ok;
}

static bool has_no_uploaded_kernels(const struct catalog *catalog, const char *name,
                                    struct error *error)
{
    const struct op *op = catalog_op(catalog, name, NULL);
    struct spelling kernels = {.word = name};
    for (size_t i = 0; op && op->origin == ORIGIN_UPLOAD && i < catalog->kernel_count; i++)
        if (catalog->kernels[i]->op == op && catalog->kernels[i]->origin == ORIGIN_UPLOAD)
            spelling_offer(&kernels, catalog->kernels[i]->name);
    return kernels.offered == 0 ||
           fail(error, ERROR_INVALID, "name", "the op %s has kernels: delete these first: %s", name,
                kernels.known);
}

static bool take_out(struct upload_store *uploads, const struct catalog *catalog,
                     enum entry_kind kind, const char *name, struct error *error)
{
    if (upload_store_drop(uploads, kind, name))
        return kind != ENTRY_OP || has_no_uploaded_kernels(catalog, name, error);
    if (!is_upload_name(catalog, kind, name, "only an upload can be deleted", error))
        return false;
    struct spelling spelling = {.word = name};
    for (size_t i = 0; i < uploads->count; i++)
        if (uploads->items[i].kind == kind)
            spelling_offer(&spelling, uploads->items[i].name);
    if (spelling.offered == 0)
        return fail(error, ERROR_NOT_FOUND, "name", "there is no uploaded %s \"%.64s\"",
                    entry_kind_names[kind], name);
    spelling_error(error, &spelling, "name", "upload");
    error->code = ERROR_NOT_FOUND;
    return false;
}

bool catalog_manager_delete(const struct node *node, enum entry_kind kind, const char *name,
                            struct error *error)
{
    pthread_mutex_lock(&node->catalog_slot->change_lock);

    struct upload_store uploads;
    struct catalog *catalog = NULL;
    bool ok = upload_store_read(&uploads, node->uploads, error) &&
              take_out(&uploads, node->catalog_slot->newest, kind, name, error) &&
              (catalog = gather(node, &uploads, false, error)) &&
              upload_store_erase(node->uploads, kind, name, error);
    if (!ok)
        catalog_free(catalog);
    ok = ok && publish(node, catalog, error) && path_sync(node->uploads, error);
    upload_store_free(&uploads);
    pthread_mutex_unlock(&node->catalog_slot->change_lock);
    if (ok)
        log_line("the %s %s was deleted", entry_kind_names[kind], name);
    return ok;
}
