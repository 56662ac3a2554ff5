/* cuBLASLt. Its heuristic ranks algorithms for the problem without running them, and ALGORITHM is a
 * place in that ranking: the first is not always the fastest. */
#include <cublasLt.h>

#include "cublas_terms.h"

enum { MAX_ALGORITHMS = 16, MAX_ALIGNMENT = 256 };

static cublasLtHandle_t handle;

struct description {
    cublasLtMatmulDescOpaque_t product;
    cublasLtMatrixLayoutOpaque_t a, b, c;
    cublasLtMatmulPreferenceOpaque_t limits;
};

static cublasStatus_t describe_matrix(cublasLtMatrixLayout_t layout, long rows, long columns,
                                      long stride, int transposed)
{
    return cublasLtMatrixLayoutInit(layout, ELEMENT_TYPE, (uint64_t)(transposed ? rows : columns),
                                    (uint64_t)(transposed ? columns : rows), stride);
}

static cublasStatus_t describe_product(cublasLtMatmulDesc_t product)
{
    cublasStatus_t status = cublasLtMatmulDescInit(product, COMPUTE_TYPE, SCALE_TYPE);
    if (!status)
        status = cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSA, &b_operation,
                                                sizeof b_operation);
    if (!status)
        status = cublasLtMatmulDescSetAttribute(product, CUBLASLT_MATMUL_DESC_TRANSB, &a_operation,
                                                sizeof a_operation);
    return status;
}

/* Returns the alignment that every row of the matrix has. Unless it is told, the heuristic
 * assumes MAX_ALIGNMENT. */
static uint32_t alignment_of(const T *matrix, long stride)
{
    uintptr_t bits = (uintptr_t)matrix | (uintptr_t)stride * sizeof(T) | MAX_ALIGNMENT;
    return (uint32_t)(bits & -bits);
}

static cublasStatus_t describe_limits(cublasLtMatmulPreference_t limits, uint32_t a_alignment,
                                      uint32_t b_alignment, uint32_t c_alignment)
{
    /* Only these schemes are allowed, as the others add up the parts of a split k in the type of
     * C, which may have 16 bits. */
    uint32_t reductions =
        DTYPE_BYTES == 2 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_MASK;
    const struct {
        cublasLtMatmulPreferenceAttributes_t name;
        uint32_t value;
    } settings[] = {
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, b_alignment},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, a_alignment},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, c_alignment},
        {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES, c_alignment},
        {CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, reductions},
    };
    uint64_t workspace_bytes = WORKSPACE_BYTES;
    cublasStatus_t status = cublasLtMatmulPreferenceInit(limits);
    if (!status)
        status =
            cublasLtMatmulPreferenceSetAttribute(limits, CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                 &workspace_bytes, sizeof workspace_bytes);
    for (size_t i = 0; !status && i < sizeof settings / sizeof *settings; i++)
        status = cublasLtMatmulPreferenceSetAttribute(limits, settings[i].name, &settings[i].value,
                                                      sizeof settings[i].value);
    return status;
}

/* The ranking's length varies with the shape and the alignment, and a winner must run on them all.
 * So a place past its end means the last. */
static cublasStatus_t choose(struct description *x, cublasLtMatmulAlgo_t *algorithm)
{
    cublasLtMatmulHeuristicResult_t ranking[MAX_ALGORITHMS];
    int count = 0;
    cublasStatus_t status =
        cublasLtMatmulAlgoGetHeuristic(handle, &x->product, &x->b, &x->a, &x->c, &x->c, &x->limits,
                                       MAX_ALGORITHMS, ranking, &count);
    if (status || count == 0)
        return status ? status : CUBLAS_STATUS_NOT_SUPPORTED;
    *algorithm = ranking[ALGORITHM < count ? ALGORITHM : count - 1].algo;
    return CUBLAS_STATUS_SUCCESS;
}

void kernel(long m, long n, long k, T alpha, const T *a, long lda, const T *b, long ldb, T beta,
            T *c, long ldc, void *work, void *stream)
{
    scale alpha_value = FROM_T(alpha), beta_value = FROM_T(beta);
    struct description x;
    cublasLtMatmulAlgo_t algorithm;
    cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasLtCreate(&handle);
    status = status ? status : describe_product(&x.product);
    status = status ? status : describe_matrix(&x.a, m, k, lda, TRANS_A);
    status = status ? status : describe_matrix(&x.b, k, n, ldb, TRANS_B);
    status = status ? status : describe_matrix(&x.c, m, n, ldc, 0);
    if (!status)
        status = describe_limits(&x.limits, alignment_of(a, lda), alignment_of(b, ldb),
                                 alignment_of(c, ldc));
    status = status ? status : choose(&x, &algorithm);
    if (!status)
        status = cublasLtMatmul(handle, &x.product, &alpha_value, b, &x.b, a, &x.a, &beta_value, c,
                                &x.c, c, &x.c, &algorithm, work, WORKSPACE_BYTES, stream);
    if (status)
        hone_refuse("cuBLASLt: %s", cublasLtGetStatusString(status));
}
