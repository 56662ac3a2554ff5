#include "tuner/catalog/layout.h"

#include <sys/param.h>

bool operand_is_padding(const struct operand *operand, size_t offset)
{
    if (operand->padding == 0)
        return false;
    size_t columns = operand->shape[operand->axis_count - 1];
    return offset % (columns + operand->padding) >= columns;
}

struct label operand_element(const struct operand *operand, ptrdiff_t offset)
{
    size_t axes = MAX(operand->axis_count, offset != 0);
    ptrdiff_t indices[MAX_AXES];
    for (size_t i = axes; i-- > 1;) {
        ptrdiff_t length =
            (ptrdiff_t)MAX(1, operand->shape[i] + (i + 1 == axes ? operand->padding : 0));
        indices[i] = (offset % length + length) % length;
        offset = (offset - indices[i]) / length;
    }
    indices[0] = offset;
    struct label label;
    text_copy(label.text, sizeof label.text, operand->name);
    for (size_t i = 0; i < axes; i++)
        text_append(label.text, sizeof label.text, "[%td]", indices[i]);
    return label;
}

double layout_bytes(const struct layout *layout)
{
    double bytes = 0;
    for (size_t i = 0; i < layout->count; i++)
        bytes +=
            (double)layout->operands[i].count * (double)type_info(layout->operands[i].type)->bytes;
    return bytes;
}

double layout_held_bytes(const struct layout *layout, bool with_expected)
{
    double bytes = 0;
    for (const struct operand *each = layout->operands; each < layout->operands + layout->count;
         each++) {
        int copies = 1 + (each->role == ROLE_INOUT) + (with_expected && each->role != ROLE_IN);
        bytes += copies * (double)each->count * (double)type_info(each->type)->bytes;
    }
    return bytes;
}
