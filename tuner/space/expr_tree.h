/* The tree that expr_parse.c builds and expr_eval.c walks. Expressions that use the same named
 * expression share the operands under its root. */
#pragma once

#include "tuner/space/expr.h"

enum node_kind {
    NODE_CONSTANT,
    NODE_VARIABLE,
    NODE_NOT,
    NODE_AND,
    NODE_OR,
    NODE_IF,    /* operands: the value if true, the condition, the value if false */
    NODE_CHAIN, /* a < b <= c: each operand but the first has its `relation` to the one before */
    NODE_ADD,   /* of two numbers, or of two lists */
    NODE_SUBTRACT,
    NODE_MULTIPLY,
    NODE_FLOOR_DIV,
    NODE_MODULO,
    NODE_POWER,
    NODE_DIVIDE, /* The quotient may be a real. */
    NODE_BIT_AND,
    NODE_BIT_OR,
    NODE_BIT_XOR,
    NODE_CEIL_DIV,
    NODE_MIN,
    NODE_MAX,
    NODE_RANGE,
    NODE_LIST,
};

enum relation {
    RELATION_EQUAL,
    RELATION_UNEQUAL,
    RELATION_AT_MOST,
    RELATION_AT_LEAST,
    RELATION_LESS,
    RELATION_GREATER,
    RELATION_IN,
    RELATION_NOT_IN,
};

struct expr_node {
    enum node_kind kind;
    enum relation relation;
    bool is_list;
    size_t slot;
    struct value constant;
    struct expr_node *operands;
    struct expr_node *next; /* the following operand of the same parent */
};

struct expr {
    const char *text;
    const struct expr_node *root;
    uint64_t slots;
    bool has_reals; /* It has a real constant or a `/`. */
};
