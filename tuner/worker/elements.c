#include "tuner/worker/elements.h"

#include <inttypes.h>

#include "tuner/worker/buffer.h"

bool element_is_poison(enum type type, const void *items, size_t index)
{
    size_t bytes = type_info(type)->bytes;
    return bytes_are_all((const char *)items + index * bytes, bytes, POISON_BYTE);
}

struct quantity element_text(enum type type, const void *items, size_t index)
{
    double complex value = type_load(type, items, index);
    struct quantity shown;
    if (type == TYPE_I64)
        text_format(shown.text, sizeof shown.text, "%" PRId64, ((const int64_t *)items)[index]);
    else if (type == TYPE_U64)
        text_format(shown.text, sizeof shown.text, "%" PRIu64, ((const uint64_t *)items)[index]);
    else if (isnan(magnitude(value)))
        text_copy(shown.text, sizeof shown.text,
                  element_is_poison(type, items, index) ? "NaN (or was not written)" : "NaN");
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
    double largest = -1;
    for (size_t i = 0; i < operand->count; i++) {
        double size = magnitude(type_load(operand->type, items, i));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return largest < 0 ? (double)NAN : largest;
}

bool elements_are_whole_numbers(const struct operand *operand, const void *items)
{
    for (size_t i = 0; i < operand->count; i++) {
        double complex value = type_load(operand->type, items, i);
        if (creal(value) != rint(creal(value)) || cimag(value) != rint(cimag(value)))
            return false;
    }
    return true;
}
