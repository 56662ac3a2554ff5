/* f16, bf16 and fp8 in C, which has none before GCC 13. They are structs, so that arithmetic on their
 * bits does not compile. Narrowing rounds to the nearest, and ties to even.
 *
 * The includer defines HALVES: type.c compiles this code, and cc_glue.c gives kernels its text. */
HALVES(
struct hone_f16 { unsigned short bits; };
struct hone_bf16 { unsigned short bits; };
struct hone_fp8 { unsigned char bits; };
union hone_f32 { unsigned bits; float value; };

static inline float hone_from_bf16(struct hone_bf16 hone_x)
{
    return (union hone_f32){(unsigned)hone_x.bits << 16}.value;
}

static inline struct hone_bf16 hone_to_bf16(float hone_x)
{
    unsigned hone_bits = (union hone_f32){.value = hone_x}.bits;
    hone_bits = __builtin_isnan(hone_x) ? 0x7fc0 : (hone_bits + 0x7fff + (hone_bits >> 16 & 1)) >> 16;
    return (struct hone_bf16){(unsigned short)hone_bits};
}

static inline float hone_from_f16(struct hone_f16 hone_x)
{
    union hone_f32 hone_wide = {(hone_x.bits & 0x7fffU) << 13};
    hone_wide.value *= 0x1p112f; /* the difference of the exponents' biases */
    hone_wide.bits |= (hone_wide.value >= 0x1p16f ? 0x7f800000U : 0) | (hone_x.bits & 0x8000U) << 16;
    return hone_wide.value;
}

static inline struct hone_f16 hone_to_f16(float hone_x)
{
    unsigned hone_sign = (union hone_f32){.value = hone_x}.bits >> 16 & 0x8000;
    float hone_size = __builtin_fabsf(hone_x);
    unsigned hone_bits = (union hone_f32){.value = hone_size}.bits - (112U << 23);
    hone_bits = (hone_bits + 0xfff + (hone_bits >> 13 & 1)) >> 13;
    if (hone_size < 0x1p-14f) /* subnormal: a float near a half has the same spacing, 2^-24 */
        hone_bits = (union hone_f32){.value = hone_size + 0.5f}.bits & 0x7ff;
    if (!(hone_size < 65520))
        hone_bits = __builtin_isnan(hone_x) ? 0x7e00 : 0x7c00;
    return (struct hone_f16){(unsigned short)(hone_sign | hone_bits)};
}

static inline float hone_from_fp8(struct hone_fp8 hone_x)
{
    unsigned hone_bits = hone_x.bits & 0x7fU;
    float hone_size = hone_bits == 0x7f ? __builtin_nanf("")
                      : hone_bits < 8   ? (float)hone_bits * 0x1p-9f
                                        : (union hone_f32){(hone_bits << 20) + (120U << 23)}.value;
    return hone_x.bits & 0x80 ? -hone_size : hone_size;
}

static inline struct hone_fp8 hone_to_fp8(float hone_x)
{
    unsigned hone_sign = (union hone_f32){.value = hone_x}.bits >> 24 & 0x80;
    float hone_size = __builtin_fabsf(hone_x);
    unsigned hone_bits = (union hone_f32){.value = hone_size}.bits - (120U << 23);
    hone_bits = (hone_bits + 0x7ffff + (hone_bits >> 20 & 1)) >> 20;
    if (hone_size < 0x1p-6f) /* subnormal: a float near 2^14 has the same spacing, 2^-9 */
        hone_bits = (union hone_f32){.value = hone_size + 0x1p14f}.bits & 0xf;
    if (!(hone_size < 448)) /* It saturates, as CUDA's conversion does. */
        hone_bits = __builtin_isnan(hone_x) ? 0x7f : 0x7e;
    return (struct hone_fp8){(unsigned char)(hone_sign | hone_bits)};
}
)
