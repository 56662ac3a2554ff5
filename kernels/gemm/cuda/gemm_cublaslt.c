/* cuBLASLt. Its heuristic ranks algorithms for the problem without running them, and ALGORITHM is a
 * place in that ranking: the first is not always the fastest. */
#include <cublasLt.h>

#include "aligned_rows.h"
#include "cublas_terms.h"

enum { MAX_ALGORITHMS = 16, MAX_ALIGNMENT = 256 };

static cublasLtHandle_t handle;

struct description {
    cublasLtMatmulDescOpaque_t product;
    cublasLtMatrixLayoutOpaque_t a, b, c;
    cublasLtMatmulPreferenceOpaque_t limits;
};

static cublasStatus_t describe_matrix(cublasLtMatrixLayout_t layout, cudaDataType type, long rows,
                                      long columns, long stride, int transposed)
{
    return cublasLtMatrixLayoutInit(layout, type, (uint64_t)(transposed ? rows : columns),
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
static uint32_t alignment_of(const void *matrix, long stride, size_t element_bytes)
{
    uintptr_t bits = (uintptr_t)matrix | (uintptr_t)stride * element_bytes | MAX_ALIGNMENT;
    return (uint32_t)(bits & -bits);
}

static cublasStatus_t describe_limits(cublasLtMatmulPreference_t limits, uint32_t a_alignment,
                                      uint32_t b_alignment, uint32_t c_alignment)
{
    /* Only these schemes are allowed, as the others add up the parts of a split k in the type of
     * C, which may have 16 bits. */
    uint32_t reductions =
        DTYPE_BYTES <= 2 ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE : CUBLASLT_REDUCTION_SCHEME_MASK;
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

static void multiply(long m, long n, long k, output alpha, const T *a, long lda, const T *b,
                     long ldb, output beta, output *c, long ldc, void *work, void *stream)
{
    scale alpha_value = FROM_OUTPUT(alpha), beta_value = FROM_OUTPUT(beta);
    struct description x;
    cublasLtMatmulAlgo_t algorithm;
    cublasStatus_t status = handle ? CUBLAS_STATUS_SUCCESS : cublasLtCreate(&handle);
    status = status ? status : describe_product(&x.product);
    status = status ? status : describe_matrix(&x.a, ELEMENT_TYPE, m, k, lda, TRANS_A);
    status = status ? status : describe_matrix(&x.b, ELEMENT_TYPE, k, n, ldb, TRANS_B);
    status = status ? status : describe_matrix(&x.c, OUTPUT_TYPE, m, n, ldc, 0);
    if (!status)
        status = describe_limits(&x.limits, alignment_of(a, lda, sizeof *a),
                                 alignment_of(b, ldb, sizeof *b), alignment_of(c, ldc, sizeof *c));
    status = status ? status : choose(&x, &algorithm);
    if (!status)
        status = cublasLtMatmul(handle, &x.product, &alpha_value, b, &x.b, a, &x.a, &beta_value, c,
                                &x.c, c, &x.c, &algorithm, work, WORKSPACE_BYTES, stream);
    if (status)
        hone_refuse("cuBLASLt: %s", cublasLtGetStatusString(status));
}

/* In fp8 cuBLASLt takes only aligned matrices. Their copies follow its own part of `work`. */
void kernel(long m, long n, long k, output alpha, const T *a, long lda, const T *b, long ldb,
            output beta, output *c, long ldc, void *work, void *stream)
{
#if DTYPE_FP8
    char *spare = (char *)work + WORKSPACE_BYTES;
    struct rows given_a = rows_of(a, m, k, lda, sizeof *a, TRANS_A);
    struct rows given_b = rows_of(b, k, n, ldb, sizeof *b, TRANS_B);
    struct rows given_c = rows_of(c, m, n, ldc, sizeof *c, 0);
    struct rows at_a = rows_aligned(given_a, &spare), at_b = rows_aligned(given_b, &spare);
    struct rows at_c = rows_aligned(given_c, &spare);
    int is_copied = rows_copy(at_a, given_a, stream) && rows_copy(at_b, given_b, stream) &&
                    (FROM_OUTPUT(beta) == 0 || rows_copy(at_c, given_c, stream));
    if (is_copied)
        multiply(m, n, k, alpha, (T *)at_a.data, (long)at_a.stride_bytes, (T *)at_b.data,
                 (long)at_b.stride_bytes, beta, (output *)at_c.data,
                 (long)(at_c.stride_bytes / sizeof *c), work, stream);
    if (!is_copied || !rows_copy(given_c, at_c, stream))
        hone_refuse("cannot copy a matrix to or from an aligned address");
#else
    multiply(m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, work, stream);
#endif
}
