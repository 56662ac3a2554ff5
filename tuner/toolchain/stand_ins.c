#include "tuner/toolchain/stand_ins.h"

#include <string.h>

#include "tuner/base/text.h"

static const struct stand_in {
    const char *names[2]; /* in C and in C++ */
    const char *text;
} stand_ins[] = {
    {{"stdio.h", "cstdio"}, ""},
    {{"stdlib.h", "cstdlib"}, ""},
    {{"stddef.h", "cstddef"}, ""},
    {{"string.h", "cstring"}, ""},
    {{"assert.h", "cassert"}, ""},
    {{"cuda.h", "cuda_runtime.h"}, ""},
    {{"stdint.h", "cstdint"},
     "typedef signed char int8_t; typedef short int16_t; typedef int int32_t;\n"
     "typedef long int64_t; typedef long intptr_t; typedef unsigned char uint8_t;\n"
     "typedef unsigned short uint16_t; typedef unsigned uint32_t;\n"
     "typedef unsigned long uint64_t; typedef unsigned long uintptr_t;\n"},
    {{"math.h", "cmath"},
     "#define INFINITY __uint_as_float(0x7f800000)\n#define NAN __uint_as_float(0x7fffffff)\n"
     "#define M_E 2.7182818284590452354\n#define M_PI 3.14159265358979323846\n"},
    {{"float.h", "cfloat"},
     "#define FLT_MAX 3.40282347e+38F\n#define FLT_MIN 1.17549435e-38F\n"
     "#define FLT_EPSILON 1.19209290e-07F\n#define DBL_MAX 1.7976931348623157e+308\n"
     "#define DBL_MIN 2.2250738585072014e-308\n#define DBL_EPSILON 2.2204460492503131e-16\n"},
    {{"limits.h", "climits"},
     "#define INT_MAX 0x7fffffff\n#define INT_MIN (-INT_MAX - 1)\n#define UINT_MAX 0xffffffff\n"},
};

/* `*length` is that of the directive, less whatever follows it on the line. */
static const struct stand_in *included_by(const char *line, int *length)
{
    char head[80], name[32];
    text_format(head, sizeof head, "%.*s", (int)strcspn(line, "\n"), line);
    *length = 0;
    if (sscanf(head, " # include <%31[^>]>%n", name, length) != 1 || *length == 0)
        return NULL;
    for (const struct stand_in *each = stand_ins; each < stand_ins + LENGTH(stand_ins); each++)
        if (strcmp(each->names[0], name) == 0 || strcmp(each->names[1], name) == 0)
            return each;
    return NULL;
}

static const char *next_line(const char *line)
{
    const char *end = strchrnul(line, '\n');
    return *end ? end + 1 : end;
}

void stand_ins_write(FILE *out, const char *source)
{
    int length = 0;
    for (const char *line = source; *line; line = next_line(line)) {
        const struct stand_in *stand_in = included_by(line, &length);
        if (stand_in)
            fputs(stand_in->text, out);
    }
    for (const char *line = source; *line; line = next_line(line)) {
        const char *start = included_by(line, &length) ? line + length : line;
        fwrite(start, 1, (size_t)(next_line(line) - start), out);
    }
}
