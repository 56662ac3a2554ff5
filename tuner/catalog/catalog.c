#include "tuner/catalog/catalog.h"

#include <stdlib.h>
#include <strings.h>

#include "tuner/base/spelling.h"

const char *const entry_kind_names[ENTRY_KIND_COUNT] = {"op", "kernel", "suite"};

const struct fault *catalog_fault(const struct catalog *catalog, enum entry_kind kind,
                                  const char *name)
{
    for (size_t i = catalog->fault_count; *name && i-- > 0;)
        if (catalog->faults[i].kind == kind && strcasecmp(catalog->faults[i].name, name) == 0)
            return &catalog->faults[i];
    return NULL;
}

static void explain_absence(const struct catalog *catalog, enum entry_kind kind,
                            const struct spelling *spelling, const char *field, struct error *error)
{
    const struct fault *fault = catalog_fault(catalog, kind, spelling->word);
    if (fault)
        error_set(error, ERROR_UNKNOWN, field, "the %s %s was not loaded: %s",
                  entry_kind_names[kind], fault->name, fault->error.message);
    else
        spelling_error(error, spelling, field, entry_kind_names[kind]);
}

const struct op *catalog_op(const struct catalog *catalog, const char *name, struct error *error)
{
    for (size_t i = 0; i < catalog->op_count; i++)
        if (strcasecmp(catalog->ops[i]->name, name) == 0)
            return catalog->ops[i];
    for (size_t i = 0; i < catalog->op_count; i++)
        for (const char **alias = catalog->ops[i]->aliases; *alias; alias++)
            if (strcasecmp(*alias, name) == 0)
                return catalog->ops[i];
    if (error) {
        struct spelling spelling = {.word = name};
        for (size_t i = 0; i < catalog->op_count; i++)
            spelling_offer(&spelling, catalog->ops[i]->name);
        explain_absence(catalog, ENTRY_OP, &spelling, "op", error);
    }
    return NULL;
}

const struct kernel *catalog_kernel(const struct catalog *catalog, const char *name,
                                    const char *field, struct error *error)
{
    for (size_t i = 0; i < catalog->kernel_count; i++)
        if (strcasecmp(catalog->kernels[i]->name, name) == 0)
            return catalog->kernels[i];
    if (error) {
        struct spelling spelling = {.word = name};
        for (size_t i = 0; i < catalog->kernel_count; i++)
            spelling_offer(&spelling, catalog->kernels[i]->name);
        explain_absence(catalog, ENTRY_KERNEL, &spelling, field, error);
    }
    return NULL;
}

const struct suite *catalog_suite(const struct catalog *catalog, const char *name,
                                  struct error *error)
{
    struct spelling spelling = {.word = name};
    for (size_t i = 0; i < catalog->suite_count; i++) {
        if (strcasecmp(catalog->suites[i]->name, name) == 0)
            return catalog->suites[i];
        spelling_offer(&spelling, catalog->suites[i]->name);
    }
    if (error)
        explain_absence(catalog, ENTRY_SUITE, &spelling, "suite", error);
    return NULL;
}

const struct catalog *catalog_hold(const struct catalog *catalog)
{
    ((struct catalog *)catalog)->holders++;
    return catalog;
}

void catalog_free(const struct catalog *held)
{
    struct catalog *catalog = (struct catalog *)held;
    if (!catalog || --catalog->holders > 0)
        return;
    free(catalog->ops);
    free(catalog->kernels);
    free(catalog->suites);
    free(catalog->faults);
    arena_free(&catalog->arena);
    free(catalog);
}
