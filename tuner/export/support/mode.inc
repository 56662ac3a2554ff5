
/* The kernels were checked in the default floating-point mode: rounding to nearest, subnormals kept
 * and no traps. A mode is held as its difference from that one, so the default is 0. */
#if defined __x86_64__
enum { HONE0_SSE_DEFAULT = 0x1f80, HONE0_X87_DEFAULT = 0x37f, HONE0_FLAGS = 0x3f };

static inline unsigned long hone0_get_mode(void)
{
    unsigned sse;
    unsigned short x87;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
    return ((sse & ~HONE0_FLAGS) ^ HONE0_SSE_DEFAULT) | (unsigned long)(x87 ^ HONE0_X87_DEFAULT)
                                                            << 32;
}

static inline void hone0_set_mode(unsigned long mode)
{
    unsigned sse;
    unsigned short x87 = (unsigned short)(mode >> 32 ^ HONE0_X87_DEFAULT);
    __asm__ volatile("stmxcsr %0" : "=m"(sse) : : "memory");
    sse = (sse & HONE0_FLAGS) | ((unsigned)mode ^ HONE0_SSE_DEFAULT);
    if (~x87 & HONE0_FLAGS) /* The x87 would trap on a flag that was raised while it was masked. */
        __asm__ volatile("fnclex");
    __asm__ volatile("ldmxcsr %0\n\tfldcw %1" : : "m"(sse), "m"(x87) : "memory");
}
#elif defined __aarch64__
static inline unsigned long hone0_get_mode(void)
{
    unsigned long mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
}

static inline void hone0_set_mode(unsigned long mode)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(mode) : "memory");
}
#else
#include <fenv.h>

static inline unsigned long hone0_get_mode(void)
{
    return (unsigned long)(fegetround() ^ FE_TONEAREST);
}

static inline void hone0_set_mode(unsigned long mode)
{
    fesetround((int)mode ^ FE_TONEAREST);
}
#endif

/* For a call of a few nanoseconds, which is less than AMD's CPUs take to read the mode. Two
 * instructions that can raise no exception show how numbers are rounded, and whether subnormals are
 * flushed. Traps stay as the caller has set them. */
static inline int hone0_results_would_differ(void)
{
#if defined __AVX512F__ && (defined __znver3__ || defined __znver4__ || defined __znver5__)
    typedef float floats __attribute__((__vector_size__(16)));
    typedef int ints __attribute__((__vector_size__(16)));
    const floats fractions = {0, 0.25f, 0.75f, 0};
    const ints subnormal = {1, 0, 0, 0}, expected = {1, 0, 0x3f800000, 0};
    ints found;
    __asm__ volatile("vroundps $12, %1, %0\n\tvaddss %{rn-sae%}, %2, %0, %0"
                     : "=&x"(found)
                     : "x"(fractions), "x"(subnormal));
    return __builtin_ia32_movmskps((floats)(found == expected)) != 15;
#else
    return hone0_get_mode() != 0;
#endif
}

/* A thread's own mode, while the default stands in for it. */
static __thread unsigned long hone0_own_mode;

static inline void hone0_enter_default_mode(void)
{
    if ((hone0_own_mode = hone0_get_mode()))
        hone0_set_mode(0);
}

static inline void hone0_return_to_own_mode(void)
{
    hone0_set_mode(hone0_own_mode);
    hone0_own_mode = 0;
}

/* The empty statement keeps the compiler from joining tests, which would cost registers. */
static inline long hone0_is(long dim, long value)
{
    __asm__ volatile("");
    return __builtin_expect(dim == value, 1);
}
