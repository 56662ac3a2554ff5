/* Stands in for libcublasLt. Its algorithms all compute alike, but each holds the caller to the
 * alignment and the workspace that it was chosen for. */
#include <cublasLt.h>
#include <stdlib.h>

#include "tests/cuda_emulator/driver/memory.h"
#include "tests/cuda_emulator/libraries/product.h"
#include "tests/cuda_emulator/settings.h"

/* The words of the opaque structures. */
enum { COMPUTE, OPERATION_A, OPERATION_B };
enum { TYPE, ROWS, COLUMNS, STRIDE };
enum { ALIGNMENT_A, ALIGNMENT_B, ALIGNMENT_C, ALIGNMENT_D, WORKSPACE_BYTES, REDUCTIONS };

cublasStatus_t cublasLtCreate(cublasLtHandle_t *lightHandle)
{
    static char handle;
    *lightHandle = (cublasLtHandle_t)&handle;
    return product_check_context(__func__);
}

const char *cublasLtGetStatusString(cublasStatus_t status)
{
    return product_status_text(status);
}

static cublasStatus_t set_word(uint64_t *word, const void *value, size_t bytes, size_t type_bytes)
{
    if (bytes != type_bytes)
        return CUBLAS_STATUS_INVALID_VALUE;
    *word = 0;
    memcpy(word, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescInit_internal(cublasLtMatmulDesc_t matmulDesc, size_t size,
                                               cublasComputeType_t computeType,
                                               cudaDataType_t scaleType)
{
    memset(matmulDesc, 0, size);
    matmulDesc->data[COMPUTE] = computeType;
    return scaleType == (computeType == CUBLAS_COMPUTE_64F ? CUDA_R_64F : CUDA_R_32F)
               ? CUBLAS_STATUS_SUCCESS
               : CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t matmulDesc,
                                              cublasLtMatmulDescAttributes_t attr, const void *buf,
                                              size_t sizeInBytes)
{
    if (attr != CUBLASLT_MATMUL_DESC_TRANSA && attr != CUBLASLT_MATMUL_DESC_TRANSB)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    size_t word = attr == CUBLASLT_MATMUL_DESC_TRANSA ? OPERATION_A : OPERATION_B;
    return set_word(&matmulDesc->data[word], buf, sizeInBytes, sizeof(int32_t));
}

cublasStatus_t cublasLtMatrixLayoutInit_internal(cublasLtMatrixLayout_t matLayout, size_t size,
                                                 cudaDataType type, uint64_t rows, uint64_t cols,
                                                 int64_t ld)
{
    const uint64_t words[] = {
        [TYPE] = type, [ROWS] = rows, [COLUMNS] = cols, [STRIDE] = (uint64_t)ld};
    memset(matLayout, 0, size);
    memcpy(matLayout->data, words, sizeof words);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceInit_internal(cublasLtMatmulPreference_t pref, size_t size)
{
    memset(pref, 0, size);
    for (size_t word = ALIGNMENT_A; word <= ALIGNMENT_D; word++)
        pref->data[word] = 256;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t pref,
                                                    cublasLtMatmulPreferenceAttributes_t attr,
                                                    const void *buf, size_t sizeInBytes)
{
    if (attr == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        return set_word(&pref->data[WORKSPACE_BYTES], buf, sizeInBytes, sizeof(uint64_t));
    if (attr == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
        return set_word(&pref->data[REDUCTIONS], buf, sizeInBytes, sizeof(uint32_t));
    if (attr < CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES ||
        attr > CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES)
        return CUBLAS_STATUS_NOT_SUPPORTED;
    return set_word(&pref->data[attr - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES], buf,
                    sizeInBytes, sizeof(uint32_t));
}

cublasStatus_t cublasLtMatmulAlgoGetHeuristic(
    cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t operationDesc, cublasLtMatrixLayout_t Adesc,
    cublasLtMatrixLayout_t Bdesc, cublasLtMatrixLayout_t Cdesc, cublasLtMatrixLayout_t Ddesc,
    cublasLtMatmulPreference_t preference, int requestedAlgoCount,
    cublasLtMatmulHeuristicResult_t heuristicResultsArray[], int *returnAlgoCount)
{
    if (!lightHandle || !operationDesc || !Adesc || !Bdesc || !Cdesc || !Ddesc ||
        requestedAlgoCount < 1)
        return CUBLAS_STATUS_INVALID_VALUE;
    int offered = (int)setting("ALGORITHMS", 8);
    *returnAlgoCount = requestedAlgoCount < offered ? requestedAlgoCount : offered;
    for (int i = 0; i < *returnAlgoCount; i++) {
        cublasLtMatmulHeuristicResult_t *result = &heuristicResultsArray[i];
        *result =
            (cublasLtMatmulHeuristicResult_t){.workspaceSize = preference->data[WORKSPACE_BYTES]};
        memcpy(result->algo.data, preference->data, sizeof result->algo.data);
    }
    return CUBLAS_STATUS_SUCCESS;
}

static struct matrix operand(const void *data, cublasLtMatrixLayout_t layout, uint64_t operation)
{
    const uint64_t *words = layout->data;
    return (struct matrix){data,
                           (cudaDataType)words[TYPE],
                           (int64_t)words[ROWS],
                           (int64_t)words[COLUMNS],
                           (int64_t)words[STRIDE],
                           (cublasOperation_t)operation};
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t lightHandle, cublasLtMatmulDesc_t computeDesc,
                              const void *alpha, const void *A, cublasLtMatrixLayout_t Adesc,
                              const void *B, cublasLtMatrixLayout_t Bdesc, const void *beta,
                              const void *C, cublasLtMatrixLayout_t Cdesc, void *D,
                              cublasLtMatrixLayout_t Ddesc, const cublasLtMatmulAlgo_t *algo,
                              void *workspace, size_t workspaceSizeInBytes, cudaStream_t stream)
{
    if (!lightHandle)
        return CUBLAS_STATUS_NOT_INITIALIZED;
    const void *pointers[] = {A, B, C, D};
    for (size_t i = ALIGNMENT_A; algo && i <= ALIGNMENT_D; i++)
        if (algo->data[i] == 0 || (uintptr_t)pointers[i] % algo->data[i] != 0)
            return CUBLAS_STATUS_NOT_SUPPORTED;
    if ((algo && workspaceSizeInBytes < algo->data[WORKSPACE_BYTES]) ||
        (uintptr_t)workspace % 256 != 0 ||
        (workspaceSizeInBytes > 0 && !memory_holds(workspace, workspaceSizeInBytes)))
        return CUBLAS_STATUS_INVALID_VALUE;
    struct product product = {operand(A, Adesc, computeDesc->data[OPERATION_A]),
                              operand(B, Bdesc, computeDesc->data[OPERATION_B]),
                              operand(C, Cdesc, CUBLAS_OP_N), operand(D, Ddesc, CUBLAS_OP_N),
                              .compute = (cublasComputeType_t)computeDesc->data[COMPUTE]};
    return product_enqueue(product, alpha, beta, stream);
}
