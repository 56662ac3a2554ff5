#include "tests/cuda_emulator/libraries/product.h"

#include <dlfcn.h>
#include <math.h>

#include "tests/cuda_emulator/driver/memory.h"
#include "tests/cuda_emulator/driver/stream.h"

enum { TERM_NS = 10, LARGE_TERMS = 1 << 24, BLAS_TERMS_PER_NS = 100 };

static size_t element_bytes(cudaDataType type)
{
    if (type == CUDA_C_64F)
        return 16;
    if (type == CUDA_R_8F_E4M3)
        return 1;
    return type == CUDA_R_64F || type == CUDA_C_32F ? 8 : type == CUDA_R_32F ? 4 : 2;
}

static int64_t height(const struct matrix *x)
{
    return x->operation == CUBLAS_OP_N ? x->rows : x->columns;
}

static int64_t width(const struct matrix *x)
{
    return x->operation == CUBLAS_OP_N ? x->columns : x->rows;
}

static double from_e4m3(uint8_t bits)
{
    int exponent = bits >> 3 & 15, fraction = bits & 7;
    double size = exponent ? (8 + fraction) * (1 << exponent) / 1024.0 : fraction / 512.0;
    return (bits & 0x7f) == 0x7f ? (double)NAN : bits >> 7 ? -size : size;
}

static double _Complex load(const struct matrix *x, int64_t row, int64_t column)
{
    int64_t at = x->operation == CUBLAS_OP_N ? row + column * x->stride : column + row * x->stride;
    switch (x->type) {
    case CUDA_C_64F:
        return ((const double _Complex *)x->data)[at];
    case CUDA_C_32F:
        return ((const float _Complex *)x->data)[at];
    case CUDA_R_64F:
        return ((const double *)x->data)[at];
    case CUDA_R_32F:
        return ((const float *)x->data)[at];
    case CUDA_R_8F_E4M3:
        return from_e4m3(((const uint8_t *)x->data)[at]);
    case CUDA_R_16F:
        return emulator_from_f16(((const uint16_t *)x->data)[at]);
    default:
        return emulator_from_bf16(((const uint16_t *)x->data)[at]);
    }
}

static void store(const struct matrix *x, int64_t row, int64_t column, double _Complex value)
{
    int64_t at = row + column * x->stride;
    if (x->type == CUDA_C_64F)
        ((double _Complex *)x->data)[at] = value;
    else if (x->type == CUDA_C_32F)
        ((float _Complex *)x->data)[at] = (float _Complex)value;
    else if (x->type == CUDA_R_64F)
        ((double *)x->data)[at] = (double)value;
    else if (x->type == CUDA_R_32F)
        ((float *)x->data)[at] = (float)value;
    else
        ((uint16_t *)x->data)[at] =
            (x->type == CUDA_R_16F ? emulator_to_f16 : emulator_to_bf16)((float)value);
}

static double _Complex factor(const struct product *product, const struct matrix *x, int64_t row,
                              int64_t column)
{
    double _Complex value = load(x, row, column);
    return product->compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? emulator_to_tf32((float)value)
                                                            : value;
}

static bool is_on_device(const struct matrix *x)
{
    size_t elements = (size_t)((x->columns - 1) * x->stride + x->rows);
    return memory_holds(x->data, elements * element_bytes(x->type));
}

/* The plain loops would take minutes for a large f32 product, so OpenBLAS does it if it is there.
 */
static bool multiply_with_blas(const struct product *x, int m, int n, int k)
{
    if ((int64_t)m * n * k < LARGE_TERMS || x->a.type != CUDA_R_32F ||
        x->compute != CUBLAS_COMPUTE_32F || x->c.data != x->d.data)
        return false;
    void (*sgemm)(const char *, const char *, int *, int *, int *, float *, const void *, int *,
                  const void *, int *, float *, const void *, int *) = NULL;
    void *blas = dlopen("libopenblas.so.0", RTLD_NOW);
    if (!blas || !(*(void **)&sgemm = dlsym(blas, "sgemm_")))
        return false;
    sgemm(x->a.operation == CUBLAS_OP_N ? "N" : "T", x->b.operation == CUBLAS_OP_N ? "N" : "T", &m,
          &n, &k, &(float){(float)x->alpha}, x->a.data, &(int){(int)x->a.stride}, x->b.data,
          &(int){(int)x->b.stride}, &(float){(float)x->beta}, x->d.data, &(int){(int)x->d.stride});
    return true;
}

static uint64_t multiply(void *task)
{
    const struct product *x = task;
    int64_t m = x->d.rows, n = x->d.columns, k = x->has_no_b ? 0 : width(&x->a);
    if (!is_on_device(&x->a) || !is_on_device(&x->b) || !is_on_device(&x->c) ||
        !is_on_device(&x->d)) {
        context_kill(CUDA_ERROR_ILLEGAL_ADDRESS, "out of bounds: a matrix given to cuBLAS");
        return 0;
    }
    bool is_done = multiply_with_blas(x, (int)m, (int)n, (int)k);
    for (int64_t j = 0; !is_done && j < n; j++) {
        for (int64_t i = 0; i < m; i++) {
            double _Complex sum = x->has_no_b ? load(&x->a, i, j) : 0;
            for (int64_t p = 0; p < k && x->alpha != 0; p++) /* as in any BLAS */
                sum += factor(x, &x->a, i, p) * factor(x, &x->b, p, j);
            store(&x->d, i, j, x->alpha * sum + (x->beta == 0 ? 0 : x->beta * load(&x->c, i, j)));
        }
    }
    uint64_t terms = (uint64_t)(m * n * (k ? k : 1));
    return is_done ? terms / BLAS_TERMS_PER_NS : terms * TERM_NS;
}

static bool computes(cublasComputeType_t compute, cudaDataType type)
{
    if (compute == CUBLAS_COMPUTE_32F)
        return type == CUDA_R_32F || type == CUDA_C_32F || type == CUDA_R_16F ||
               type == CUDA_R_16BF;
    return (compute == CUBLAS_COMPUTE_32F_FAST_TF32 && type == CUDA_R_32F) ||
           (compute == CUBLAS_COMPUTE_64F && (type == CUDA_R_64F || type == CUDA_C_64F));
}

cublasStatus_t product_enqueue(struct product product, const void *alpha, const void *beta,
                               cudaStream_t stream)
{
    const struct matrix *all[] = {&product.a, &product.b, &product.c, &product.d};
    bool is_fp8 = product.a.type == CUDA_R_8F_E4M3;
    if (is_fp8 && (product.a.operation != CUBLAS_OP_T || product.b.operation != CUBLAS_OP_N))
        return CUBLAS_STATUS_NOT_SUPPORTED;
    for (size_t i = 0; i < 4; i++) {
        size_t stride_bytes = (size_t)all[i]->stride * element_bytes(all[i]->type);
        if (all[i]->type != (is_fp8 && i >= 2 ? CUDA_R_16BF : product.a.type) ||
            !computes(product.compute, product.d.type) ||
            (is_fp8 && ((uintptr_t)all[i]->data | stride_bytes) % 16 != 0))
            return CUBLAS_STATUS_NOT_SUPPORTED;
        if (all[i]->rows < 1 || all[i]->columns < 1 || all[i]->stride < all[i]->rows)
            return CUBLAS_STATUS_INVALID_VALUE;
    }
    if (height(&product.a) != product.d.rows || width(&product.b) != product.d.columns ||
        (!product.has_no_b && width(&product.a) != height(&product.b)) ||
        product.c.rows != product.d.rows || product.c.columns != product.d.columns)
        return CUBLAS_STATUS_INVALID_VALUE;
    cudaDataType scale_type = element_bytes(product.a.type) <= 2 ? CUDA_R_32F : product.a.type;
    product.alpha = load(&(struct matrix){.data = alpha, .type = scale_type}, 0, 0);
    product.beta = load(&(struct matrix){.data = beta, .type = scale_type}, 0, 0);
    bool started = context_enter(__func__, (size_t)product.d.columns) == CUDA_SUCCESS &&
                   stream_enqueue(stream, multiply, &product, sizeof product) == CUDA_SUCCESS;
    return started ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}

cublasStatus_t product_check_context(const char *function)
{
    return context_enter(function, 0) == CUDA_SUCCESS ? CUBLAS_STATUS_SUCCESS
                                                      : CUBLAS_STATUS_NOT_INITIALIZED;
}

const char *product_status_text(cublasStatus_t status)
{
    switch (status) {
    case CUBLAS_STATUS_NOT_INITIALIZED:
        return "the library was not initialized";
    case CUBLAS_STATUS_INVALID_VALUE:
        return "an unsupported value or parameter was passed to the function";
    case CUBLAS_STATUS_NOT_SUPPORTED:
        return "the requested functionality is not supported";
    default:
        return status == CUBLAS_STATUS_SUCCESS ? "success" : "the function failed to launch";
    }
}
