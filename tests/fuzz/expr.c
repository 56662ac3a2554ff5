/* An expression is parsed, evaluated in each of the three ways, and written as C. */
#include <stdlib.h>

#include "tests/fuzz/fuzz.h"
#include "tuner/export/formula.h"

static const struct scope scope = {.names = {"m", "n", "zero", "low", "high", "dtype"}, .count = 6};
static const struct value slots[] = {{.number = 1000},      {.number = -7},        {.number = 0},
                                     {.number = INT64_MIN}, {.number = INT64_MAX}, {.name = "f32"}};

static void evaluate(const struct expr *expr)
{
    struct error error;
    struct value values[16];
    size_t count = 0;
    int64_t number = 0;
    bool has_values = expr_values(expr, slots, values, LENGTH(values), &count, &error);
    if (!has_values)
        require_refusal(&error);
    bool is_integer = expr_integer(expr, slots, &number, &error);
    if (!is_integer)
        require_refusal(&error);
    bool is_single = has_values && !expr_is_list(expr);
    require(!is_single || count == 1);
    require(is_integer == (is_single && !value_is_name(&values[0])));
    require(!is_integer || number == values[0].number);
    require(expr_holds(expr, slots) == (is_single && (number != 0 || !is_integer)));
}

static void write_as_c(const struct expr *expr)
{
    char *text = NULL;
    size_t length = 0;
    FILE *out = text_stream_open(&text, &length);
    require(out);
    struct formula_scope formula = {.slots = slots, .dim_count = 2};
    formula_write(out, expr, &formula);
    formula_write_truth(out, expr, &formula);
    require(text_stream_close(out, &text));
    /* Nesting must not multiply the text. */
    require(length < 1000 * (strlen(expr_text(expr)) + 1));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_text(data, size);
    struct arena arena = {0};
    struct error error;
    const struct expr *expr = expr_parse(&arena, text, &scope, &error);
    if (expr)
        evaluate(expr);
    else
        require_refusal(&error);
    if (expr && !expr_is_list(expr))
        write_as_c(expr);
    arena_free(&arena);
    free(text);
    return 0;
}
