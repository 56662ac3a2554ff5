#include "tuner/worker/elements.h"

#include <math.h>

#include "tuner/base/rng.h"

void elements_randomize(const struct operand *operand, void *items, uint64_t seed)
{
    enum type type = operand->type;
    bool is_integer = type_info(type)->is_integer, is_unsigned = type >= TYPE_U8;
    bool is_complex = type == TYPE_C64 || type == TYPE_C128;
    uint64_t stream = rng_next(&(struct rng){seed});
    /* In parallel, so that each page is first touched by a thread that will use it. */
#pragma omp parallel for schedule(static) if (operand->count > 1 << 16)
    for (size_t i = 0; i < operand->count; i++) {
        struct rng rng = {stream + i};
        double real = 2 * rng_real(&rng) - 1, imaginary = is_complex ? 2 * rng_real(&rng) - 1 : 0;
        if (is_integer)
            real = round(100 * (is_unsigned ? fabs(real) : real));
        type_store(type, items, i, real + imaginary * (double complex)I);
    }
}

static double magnitude(double complex value)
{
    return cimag(value) == 0 ? fabs(creal(value)) : cabs(value);
}

bool elements_are_numbers(const struct operand *operand, const void *items, struct error *error)
{
    for (size_t i = 0; i < operand->count; i++)
        if (isnan(magnitude(type_load(operand->type, items, i))))
            return fail(error, ERROR_INVALID, NULL,
                        "%s[%zu] is NaN, or was not written; a buffer that is only partly written "
                        "needs the role \"inout\"",
                        operand->name, i);
    return true;
}

static struct quantity show(enum type type, const void *items, size_t index)
{
    double complex value = type_load(type, items, index);
    struct quantity shown;
    if (isnan(magnitude(value)))
        text_copy(shown.text, sizeof shown.text, "NaN (or was not written)");
    else if (cimag(value) != 0)
        text_format(shown.text, sizeof shown.text, "%.7g%+.7gi", creal(value), cimag(value));
    else
        text_format(shown.text, sizeof shown.text,
                    type_info(type)->bytes <= 4 && !type_info(type)->is_integer ? "%.9g" : "%.17g",
                    creal(value));
    return shown;
}

double elements_largest(const struct operand *operand, const void *items)
{
    double largest = 0;
    for (size_t i = 0; i < operand->count; i++) {
        double size = magnitude(type_load(operand->type, items, i));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return largest;
}

bool elements_match(const struct operand *operand, const void *items, const void *expected,
                    double tolerance, double scale, struct error *error)
{
    const struct type_info *type = type_info(operand->type);
    if (memcmp(items, expected, operand->count * type->bytes) == 0)
        return true;
    double largest = fmax(scale, elements_largest(operand, expected));
    double allowed = largest * (tolerance < 0 ? type->tolerance : tolerance);
    size_t differing = 0, first = 0;
    for (size_t i = 0; i < operand->count; i++) {
        double complex got = type_load(operand->type, items, i);
        double complex wanted = type_load(operand->type, expected, i);
        bool right = type->is_integer
                         ? memcmp((const char *)items + i * type->bytes,
                                  (const char *)expected + i * type->bytes, type->bytes) == 0
                         : got == wanted || magnitude(got - wanted) <= allowed;
        if (!right && differing++ == 0)
            first = i;
    }
    return differing == 0 ||
           fail(error, ERROR_INVALID, NULL, "%s[%zu] is %s, not %s; %zu of %zu elements differ",
                operand->name, first, show(operand->type, items, first).text,
                show(operand->type, expected, first).text, differing, operand->count);
}
