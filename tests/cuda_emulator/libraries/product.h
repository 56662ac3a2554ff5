/* The column-major matrix product behind the stand-ins for cuBLAS and cuBLASLt. */
#pragma once

#include <cublas_api.h>
#include <stdbool.h>

struct matrix {
    const void *data;
    cudaDataType type;
    int64_t rows, columns, stride; /* as it is stored */
    cublasOperation_t operation;
};

/* d = alpha a b + beta c. With `has_no_b`, b is the identity. */
struct product {
    struct matrix a, b, c, d;
    cublasComputeType_t compute;
    bool has_no_b;
    double _Complex alpha, beta;
};

/* alpha and beta are on the host, in the compute type, and complex if the matrices are. */
cublasStatus_t product_enqueue(struct product product, const void *alpha, const void *beta,
                               cudaStream_t stream);

/* What creating a handle gives: it needs a current context. */
cublasStatus_t product_check_context(const char *function);

const char *product_status_text(cublasStatus_t status);
