/* linear by oneDNN 3's inner product, with the bias and the activation fused, and W in the layout
 * that it asks for. Its C interface is declared here so that it needs no header. All its objects
 * are opaque. */
#include <stdlib.h>

enum {
    CPU = 1,
    F32 = 3,
    ANY_LAYOUT = 1,
    VECTOR = 2,
    ROW_MAJOR = 3,
    IN_ORDER = 1,
    INFERENCE = 96,
    WEIGHTS_LAYOUT = 131
};
enum {
    RELU_OP = 32,
    GELU_OP = 49,
    SILU_OP = 44,
    SOURCE = 1,
    DESTINATION = 17,
    WEIGHTS = 33,
    BIAS = 41,
    MAX_AXES = 12
};

struct argument {
    int role;
    void *memory;
};

int dnnl_engine_create(void **engine, int kind, size_t index);
int dnnl_stream_create(void **stream, void *engine, unsigned flags);
int dnnl_memory_desc_create_with_tag(void **layout, int axes, const long *sizes, int type, int tag);
int dnnl_memory_create(void **memory, const void *layout, void *engine, const void *data);
int dnnl_memory_set_data_handle(void *memory, const void *data);
int dnnl_post_ops_create(void **ops);
int dnnl_post_ops_append_eltwise(void *ops, int kind, float alpha, float beta);
int dnnl_primitive_attr_create(void **attributes);
int dnnl_primitive_attr_set_post_ops(void *attributes, const void *ops);
int dnnl_inner_product_forward_primitive_desc_create(void **plan, void *engine, int kind,
                                                     const void *x, const void *w, const void *bias,
                                                     const void *y, const void *attributes);
int dnnl_reorder_primitive_desc_create(void **plan, const void *from, void *from_engine,
                                       const void *to, void *to_engine, const void *attributes);
const void *dnnl_primitive_desc_query_md(const void *plan, int what, int index);
int dnnl_primitive_create(void **primitive, const void *plan);
int dnnl_primitive_execute(const void *primitive, void *stream, int count,
                           const struct argument *arguments);
int dnnl_memory_desc_destroy(void *), dnnl_memory_destroy(void *),
    dnnl_primitive_desc_destroy(void *), dnnl_primitive_destroy(void *);

static void *engine, *stream, *attributes, *product;
static struct argument arguments[] = {{SOURCE, 0}, {BIAS, 0}, {DESTINATION, 0}, {WEIGHTS, 0}};

static void must(int status)
{
    if (status != 0)
        abort();
}

static void *layout_of(long rows, long columns, int tag)
{
    void *layout = 0;
    must(dnnl_memory_desc_create_with_tag(&layout, tag == VECTOR ? 1 : 2,
                                          (const long[MAX_AXES]){rows, columns}, F32, tag));
    return layout;
}

static void start(void)
{
    void *ops = 0;
    must(dnnl_engine_create(&engine, CPU, 0) || dnnl_stream_create(&stream, engine, IN_ORDER) ||
         dnnl_post_ops_create(&ops));
    must((RELU && dnnl_post_ops_append_eltwise(ops, RELU_OP, 0, 0)) ||
         (GELU && dnnl_post_ops_append_eltwise(ops, GELU_OP, 0, 0)) ||
         (SILU && dnnl_post_ops_append_eltwise(ops, SILU_OP, 1, 0)));
    must(dnnl_primitive_attr_create(&attributes) ||
         dnnl_primitive_attr_set_post_ops(attributes, ops));
}

static void reorder(const void *from_layout, const float *w, const void *to_layout, void *to)
{
    void *plan = 0, *primitive = 0, *from = 0;
    must(dnnl_memory_create(&from, from_layout, engine, w) ||
         dnnl_reorder_primitive_desc_create(&plan, from_layout, engine, to_layout, engine, 0) ||
         dnnl_primitive_create(&primitive, plan) ||
         dnnl_primitive_execute(primitive, stream, 2,
                                (struct argument[]){{SOURCE, from}, {DESTINATION, to}}));
    must(dnnl_primitive_destroy(primitive) || dnnl_primitive_desc_destroy(plan) ||
         dnnl_memory_destroy(from));
}

/* The primitive is made here too, as it is for one shape and one number of threads. */
void pack(long n, long k, const float *w, void *packed)
{
    void *layouts[] = {layout_of(SHAPE_M, k, ROW_MAJOR), layout_of(n, 0, VECTOR),
                       layout_of(SHAPE_M, n, ROW_MAJOR), layout_of(n, k, ANY_LAYOUT),
                       layout_of(n, k, ROW_MAJOR)};
    void *plan = 0;
    if (!engine)
        start();
    must(dnnl_primitive_destroy(product) ||
         dnnl_inner_product_forward_primitive_desc_create(&plan, engine, INFERENCE, layouts[0],
                                                          layouts[3], layouts[1], layouts[2],
                                                          attributes) ||
         dnnl_primitive_create(&product, plan));
    const void *chosen = dnnl_primitive_desc_query_md(plan, WEIGHTS_LAYOUT, 0);
    for (int i = 0; i < 4; i++)
        must(dnnl_memory_destroy(arguments[i].memory) ||
             dnnl_memory_create(&arguments[i].memory, i < 3 ? layouts[i] : chosen, engine,
                                i < 3 ? 0 : packed));
    reorder(layouts[4], w, chosen, arguments[3].memory);
    for (int i = 0; i < 5; i++)
        must(dnnl_memory_desc_destroy(layouts[i]));
    must(dnnl_primitive_desc_destroy(plan));
}

void kernel(long m, long n, long k, const float *x, const float *w, const float *scale,
            const float *bias, float *y, const void *packed, void *work)
{
    (void)m, (void)n, (void)k, (void)w, (void)scale, (void)packed, (void)work;
    must(dnnl_memory_set_data_handle(arguments[0].memory, x) ||
         dnnl_memory_set_data_handle(arguments[1].memory, bias) ||
         dnnl_memory_set_data_handle(arguments[2].memory, y) ||
         dnnl_primitive_execute(product, stream, 4, arguments));
}
