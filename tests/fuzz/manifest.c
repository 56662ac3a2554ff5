/* An op and a kernel are loaded as uploads are; a line of "---" parts them. A kernel that loads is
 * then taken as far as a compiler: its space, its sizes, its launches and its generated source. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tuner/catalog/kernel_space.h"
#include "tuner/export/export.h"
#include "tuner/toolchain/toolchain.h"

static const struct facts facts = {
    {[FACT_CORES] = 4, [FACT_L2_BYTES] = 1 << 20, [FACT_SIMD_BYTES] = 32, [FACT_SMS] = 132}};

static void require_text_or_refusal(char *text, const struct error *error)
{
    if (!text)
        require_refusal(error);
    free(text);
}

static void use_candidate(const struct catalog *catalog, const struct candidate *candidate,
                          const struct problem *problem)
{
    struct error error;
    struct launches launches;
    size_t work_bytes = 0;
    bool has_launches = candidate->kernel->launches.count > 0;
    /* The space leaves it to a trial to find that a launch is too large. */
    require(has_launches || candidate_is_legal(candidate, problem, &facts));
    if (!candidate_work_bytes(candidate, problem, &facts, &work_bytes, &error) ||
        (has_launches && !candidate_launches(candidate, problem, &facts, &launches, &error)))
        require_refusal(&error);
    require_text_or_refusal(toolchain_text(candidate, problem, &error), &error);
    struct export_winner winner = {*candidate, *problem,          *problem,
                                   1,          .measured_at = "", .compiler = ""};
    struct export_request order = {"hone_op",
                                   &winner,
                                   1,
                                   .catalog = catalog,
                                   .device = "this",
                                   .facts = facts,
                                   .conditions.max_threads = 4};
    require_text_or_refusal(export_source(&order, &error), &error);
}

static void use_kernel(const struct catalog *catalog, const struct kernel *kernel)
{
    struct problem problem = problem_of(kernel->op, (enum type)__builtin_ctz(kernel->dtypes));
    for (size_t i = 0; i < kernel->op->dim_count; i++)
        problem.dims[i] = kernel->op->dims[i].fallback ? 0 : 64;
    struct error error;
    struct layout layout;
    struct kernel_space *space = NULL;
    if (!problem_complete(&problem, &error) || !problem_layout(&problem, true, &layout, &error) ||
        !(space = kernel_space_create(kernel, &problem, &facts, NULL, &error))) {
        require_refusal(&error);
        return;
    }
    require_text_or_refusal(toolchain_text(NULL, &problem, &error), &error);
    struct candidate candidate;
    struct point point;
    require(space_sample(&space->space, &(struct rng){1}, &point) ||
            space_grid_size(&space->space) > 1e5);
    kernel_space_candidate(space, &space->default_point, &candidate);
    use_candidate(catalog, &candidate, &problem);
    kernel_space_free(space);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char parting[] = "\n---\n";
    char *text = fuzz_text(data, size), *end = strstr(text, parting);
    struct upload uploads[] = {{ENTRY_OP, "blur", text},
                               {ENTRY_KERNEL, "mine", end ? end + strlen(parting) : NULL}};
    if (end)
        *end = '\0';
    struct catalog *catalog = fuzz_load(uploads, end ? 2 : 1);
    if (catalog->kernel_count > 0)
        use_kernel(catalog, catalog->kernels[0]);
    catalog_free(catalog);
    free(text);
    return 0;
}
