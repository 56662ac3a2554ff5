/* For a kernel that calls libxsmm 2, whose types are declared here so that it needs no header.
 *
 * Needs the macros of operands.h.
 * Provides xsmm_generate and xsmm_multiply. */
#pragma once

#include "product.h"

struct xsmm_shape {
    int m, n, k, lda, ldb, ldc, types[4];
};

struct xsmm_arguments {
    const void *op[4], *a[6], *b[6], *c[6];
};

typedef void xsmm_function(const struct xsmm_arguments *arguments);
xsmm_function *libxsmm_dispatch_gemm(struct xsmm_shape shape, unsigned flags, unsigned prefetch);

/* libxsmm is column-major, so it is asked for C' = B' A'. It has only an alpha of 1 and a beta of 0
 * or 1, and for others this returns null. The last function is kept, as a program would keep it. */
static inline xsmm_function *xsmm_generate(const struct product *x)
{
    enum { TYPE = DTYPE_BYTES == 4, TRANSPOSE_FIRST = 1, TRANSPOSE_SECOND = 2, BETA_0 = 4 };
    static struct xsmm_shape last_shape;
    static unsigned last_flags;
    static xsmm_function *last;
    struct xsmm_shape shape = {(int)x->n,
                               (int)x->m,
                               (int)x->k,
                               (int)x->ldb,
                               (int)x->lda,
                               (int)x->ldc,
                               {TYPE, TYPE, TYPE, TYPE}};
    unsigned flags =
        TRANS_B * TRANSPOSE_FIRST | TRANS_A * TRANSPOSE_SECOND | (x->beta == 0 ? BETA_0 : 0);
    if (x->alpha != 1 || (x->beta != 0 && x->beta != 1))
        return 0;
    if (flags != last_flags || shape.m != last_shape.m || shape.n != last_shape.n ||
        shape.k != last_shape.k || shape.lda != last_shape.lda || shape.ldb != last_shape.ldb ||
        shape.ldc != last_shape.ldc) {
        last_shape = shape;
        last_flags = flags;
        last = libxsmm_dispatch_gemm(shape, flags, 0);
    }
    return last;
}

/* With no function, plain loops do the work. */
static inline void xsmm_multiply(xsmm_function *function, const struct product *x)
{
    if (function) {
        struct xsmm_arguments
            arguments; /* It reads only these three, and clearing the rest would take time. */
        arguments.a[0] = x->b;
        arguments.b[0] = x->a;
        arguments.c[0] = x->c;
        function(&arguments);
        return;
    }
    for (long i = 0; i < x->m; i++) {
        for (long j = 0; j < x->n; j++) {
            number sum = 0;
            for (long p = 0; !alpha_is_zero(x->alpha) && p < x->k; p++)
                sum += x->a[a_offset(i, p, x->lda)] * x->b[b_offset(p, j, x->ldb)];
            update(&x->c[i * x->ldc + j], x->alpha, sum, x->beta);
        }
    }
}
