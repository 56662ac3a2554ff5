#include "tuner/catalog/npy.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

enum { MAX_HEADER_BYTES = 4096, PIECE_BYTES = 1 << 16 };

static const char magic[] = "\x93NUMPY";

static const struct {
    const char *code, *name;
    enum type type;
} dtypes[] = {
    {"f4", "float32", TYPE_F32},   {"f8", "float64", TYPE_F64},      {"f2", "float16", TYPE_F16},
    {"c8", "complex64", TYPE_C64}, {"c16", "complex128", TYPE_C128}, {"i1", "int8", TYPE_I8},
    {"i2", "int16", TYPE_I16},     {"i4", "int32", TYPE_I32},        {"i8", "int64", TYPE_I64},
    {"u1", "uint8", TYPE_U8},      {"u2", "uint16", TYPE_U16},       {"u4", "uint32", TYPE_U32},
    {"u8", "uint64", TYPE_U64},    {"b1", "bool", TYPE_U8},
};

static const char *numpy_name(enum type type)
{
    for (size_t i = 0; i < LENGTH(dtypes); i++)
        if (dtypes[i].type == (type == TYPE_TF32 ? TYPE_F32 : type))
            return dtypes[i].name;
    return type_info(type)->name;
}

/* The header is the text of a Python dict. This gives what follows a key and its colon. */
static const char *value_of(const char *header, const char *key)
{
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : "";
}

static bool parse_type(const char *text, struct npy *npy, struct error *error)
{
    char order = '\0', code[8] = "";
    bool is_read = sscanf(text, "%*['\"]%c%7[a-z0-9]", &order, code) == 2 && strchr("<>|=", order);
    npy->is_swapped = order == (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ ? '>' : '<');
    for (size_t i = 0; is_read && i < LENGTH(dtypes); i++)
        if (strcmp(dtypes[i].code, code) == 0) {
            npy->type = dtypes[i].type;
            return true;
        }
    return fail(error, ERROR_INVALID, NULL,
                "its dtype, %.*s, is not one of plain numbers: convert it with astype()",
                (int)MIN(24, strcspn(text, ",")), text);
}

static bool parse_shape(const char *text, struct npy *npy, struct error *error)
{
    bool ok = *text++ == '(';
    npy->count = 1;
    while (ok && *(text += strspn(text, " ,L")) != ')') {
        char *end = NULL;
        if (npy->axis_count == MAX_AXES)
            return fail(error, ERROR_INVALID, NULL, "it has more than %d axes", MAX_AXES);
        size_t length = npy->shape[npy->axis_count++] = strtoull(text, &end, 10);
        ok = isdigit((unsigned char)*text) &&
             !__builtin_mul_overflow(npy->count, length, &npy->count);
        text = end;
    }
    return ok || fail(error, ERROR_INVALID, NULL, "its header is damaged: save it again");
}

/* Leaves the file at its first value. */
static bool read_header(FILE *file, struct npy *npy, struct error *error)
{
    unsigned char start[12] = {0};
    char header[MAX_HEADER_BYTES + 1] = "";
    struct stat status;
    *npy = (struct npy){0};
    if (fread(start, 1, 10, file) != 10 || memcmp(start, magic, strlen(magic)) != 0)
        return fail(error, ERROR_INVALID, NULL, "it is not a .npy file%s: write it with numpy.save",
                    start[0] == 'P' && start[1] == 'K' ? ", but an archive of them" : "");
    if (start[6] < 1 || start[6] > 3)
        return fail(error, ERROR_INVALID, NULL,
                    "its format has the version %d, and hone reads 1 to 3", start[6]);
    bool ok = start[6] == 1 || fread(start + 10, 1, 2, file) == 2;
    size_t length = start[8] + ((size_t)start[9] << 8);
    if (!ok || start[10] || start[11] || length > MAX_HEADER_BYTES ||
        fread(header, 1, length, file) != length || fstat(fileno(file), &status) != 0)
        return fail(error, ERROR_INVALID, NULL, "its header is cut off or too long: save it again");
    const char *order = value_of(header, "fortran_order");
    npy->is_by_columns = strncmp(order, "True", strlen("True")) == 0;
    if (!npy->is_by_columns && strncmp(order, "False", strlen("False")) != 0)
        return fail(error, ERROR_INVALID, NULL, "its header is damaged: save it again");
    return parse_type(value_of(header, "descr"), npy, error) &&
           parse_shape(value_of(header, "shape"), npy, error) &&
           ((size_t)(status.st_size - ftell(file)) / type_info(npy->type)->bytes >= npy->count ||
            fail(error, ERROR_INVALID, NULL,
                 "it is cut off before its %zu values end: save it again", npy->count));
}

static FILE *open_file(const char *path, struct npy *npy, struct error *error)
{
    FILE *file = fopen(path, "re");
    if (!file)
        error_set_errno(error, "cannot read %s", path);
    if (!file || read_header(file, npy, error))
        return file;
    fclose(file);
    return NULL;
}

bool npy_read_header(const char *path, struct npy *npy, struct error *error)
{
    FILE *file = open_file(path, npy, error);
    return file && fclose(file) == 0;
}

static struct label shape_label(const size_t *shape, size_t axis_count)
{
    struct label label = {"("};
    for (size_t i = 0; i < axis_count; i++)
        text_append(label.text, sizeof label.text, "%s%zu", i ? ", " : "", shape[i]);
    text_append(label.text, sizeof label.text, axis_count == 1 ? ",)" : ")");
    return label;
}

bool npy_fits(const struct npy *npy, const struct operand *operand, struct error *error)
{
    if (strcmp(numpy_name(npy->type), numpy_name(operand->type)) != 0)
        return fail(error, ERROR_INVALID, NULL,
                    "its dtype is %s, but %s is %s: convert it with astype('%s'), or change the "
                    "argument's type",
                    numpy_name(npy->type), operand->name, type_info(operand->type)->c_name,
                    numpy_name(operand->type));
    bool is_flat = npy->axis_count <= 1 || operand->axis_count <= 1;
    if (npy->count == operand->count &&
        (is_flat || (npy->axis_count == operand->axis_count &&
                     memcmp(npy->shape, operand->shape, npy->axis_count * sizeof(size_t)) == 0)))
        return true;
    return fail(error, ERROR_INVALID, NULL,
                "its shape is %s, with %zu elements, but %s has the shape %s, with %zu: give the "
                "dims the array's sizes",
                shape_label(npy->shape, npy->axis_count).text, npy->count, operand->name,
                shape_label(operand->shape, operand->axis_count).text, operand->count);
}

/* Where the element at this place of a file in Fortran's order lies in C's. */
static size_t place_by_rows(const struct npy *npy, size_t index)
{
    size_t place = 0;
    for (size_t axis = 0; axis < npy->axis_count; axis++) {
        place = place * npy->shape[axis] + index % npy->shape[axis];
        index /= npy->shape[axis];
    }
    return place;
}

static bool read_values(FILE *file, const struct npy *npy, unsigned char *items)
{
    size_t bytes = type_info(npy->type)->bytes;
    if (!npy->is_by_columns)
        return fread(items, bytes, npy->count, file) == npy->count;
    unsigned char piece[PIECE_BYTES];
    for (size_t done = 0, count; done < npy->count; done += count) {
        count = MIN(npy->count - done, sizeof piece / bytes);
        if (fread(piece, bytes, count, file) != count)
            return false;
        for (size_t i = 0; i < count; i++)
            memcpy(items + place_by_rows(npy, done + i) * bytes, piece + i * bytes, bytes);
    }
    return true;
}

/* The two parts of a complex number are swapped apart. */
static void swap_bytes(const struct npy *npy, unsigned char *items)
{
    size_t bytes = type_info(npy->type)->bytes;
    size_t width = npy->type == TYPE_C64 || npy->type == TYPE_C128 ? bytes / 2 : bytes;
    for (unsigned char *at = items; at < items + npy->count * bytes; at += width)
        for (size_t i = 0; i < width / 2; i++) {
            unsigned char first = at[i];
            at[i] = at[width - 1 - i];
            at[width - 1 - i] = first;
        }
}

bool npy_load(const char *path, const struct operand *operand, void *items, struct error *error)
{
    struct npy npy;
    FILE *file = open_file(path, &npy, error);
    if (!file)
        return false;
    bool ok = npy_fits(&npy, operand, error) &&
              (read_values(file, &npy, items) || fail_errno(error, "cannot read %s", path));
    fclose(file);
    if (ok && npy.is_swapped)
        swap_bytes(&npy, items);
    return ok;
}
