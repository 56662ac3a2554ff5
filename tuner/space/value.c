#include "tuner/space/value.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>

bool value_is_real(const struct value *value, double *real)
{
    if (!*value->name || value->name[strspn(value->name, "0123456789.eE+-")])
        return false;
    char *end = NULL;
    double read = strtod(value->name, &end);
    if (real)
        *real = read;
    return !*end && isfinite(read);
}

struct value value_of_real(double real)
{
    struct value value = {0};
    if (real == floor(real) && fabs(real) <= 0x1p53)
        return (struct value){.number = (int64_t)real};
    for (int digits = DBL_DIG; !*value.name || strtod(value.name, NULL) != real; digits++)
        text_format(value.name, sizeof value.name, "%.*g", digits, real);
    return value;
}

bool value_of_text(struct value *value, const char *text, size_t length)
{
    double real = 0;
    *value = (struct value){.name = EMPTY_TEXT};
    if (length >= sizeof value->name)
        return false;
    for (size_t i = 0; i < length; i++)
        if (iscntrl((unsigned char)text[i]) || text[i] == '\\')
            return false;
    if (length > 0)
        text_format(value->name, sizeof value->name, "%.*s", (int)length, text);
    if (value_is_real(value, &real))
        *value = value_of_real(real);
    return true;
}
