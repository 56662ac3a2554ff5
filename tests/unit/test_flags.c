#include <stdlib.h>

#include "tests/unit/unit.h"
#include "tuner/base/process.h"
#include "tuner/base/text.h"
#include "tuner/confine/flags.h"
#include "tuner/toolchain/toolchain.h"

typedef bool checker(const char *const *, struct error *);
typedef const char *const words[3];

static bool check_cc(const char *const *flags, struct error *error)
{
    return flags_check(flags, cc_toolchain.flag_patterns, cc_toolchain.flag_advice, error);
}

static bool check_nvrtc(const char *const *flags, struct error *error)
{
    return flags_check(flags, nvrtc_toolchain.flag_patterns, nvrtc_toolchain.flag_advice, error);
}

static void expect(checker *check, const words *cases, size_t count, bool allowed)
{
    for (size_t i = 0; i < count; i++) {
        struct error error;
        struct arena arena = {0};
        const char *flags[] = {cases[i][0], cases[i][1], NULL};
        assert_true(flags_join(flags, &arena, &error));
        assert_that(check(flags, &error) == allowed, "%s is misjudged", cases[i][0]);
        arena_free(&arena);
        if (!allowed)
            assert_contains(error.message, cases[i][0]);
    }
}

TEST(test_the_flags_that_kernels_are_built_with_are_allowed)
{
    static const words gcc[] = {{"-O2"},
                                {"-Ofast"},
                                {"-ffast-math", "-funroll-loops"},
                                {"-ffp-contract=off"},
                                {"-fno-tree-vectorize"},
                                {"-march=armv8.2-a+sve"},
                                {"-mprefer-vector-width=512"},
                                {"-mavx2", "-mno-fma"},
                                {"-falign-loops=32:16"},
                                {"-fopenmp-simd"},
                                {"-std=c11"},
                                {"--param", "max-unroll-times=4"},
                                {"--param=l1-cache-size=48"},
                                {"-Wall", "-Werror=vla"},
                                {"-DNAME=f(a, \"b\")"},
                                {"-D", "X=1"},
                                {"-I/opt/my lib@1.2/include"},
                                {"-isystem", "/opt/x"},
                                {"-l", "mkl_rt"},
                                {"-L/opt/x", "-lmkl_rt"},
                                {"-Wl,-rpath,/opt/x,--no-as-needed"},
                                {"-Wl,-rpath=/opt/x"}};
    static const words nvrtc[] = {{"--gpu-architecture=sm_90a"},
                                  {"-arch=sm_80", "-std=c++20"},
                                  {"--use_fast_math"},
                                  {"--maxrregcount=128"},
                                  {"--fmad=false"},
                                  {"-DX=1", "-I/opt/cutlass"},
                                  {"-lineinfo"},
                                  {"--include-path", "/opt/x"},
                                  {"-arch", "sm_80"},
                                  {"--ptxas-options=-O2,-dlcm=cg"},
                                  {"-Xptxas", "-dlcm=ca"}};
    static const words link[] = {{"openblas", "stdc++"}, {":libblis.so.4"}, {"mkl_intel_lp64"}};
    expect(check_cc, gcc, LENGTH(gcc), true);
    expect(check_nvrtc, nvrtc, LENGTH(nvrtc), true);
    expect(flags_check_link, link, LENGTH(link), true);
}

TEST(test_flags_that_run_or_load_something_are_refused)
{
    static const words gcc[] = {{"-wrapper", "sh"},
                                {"-fplugin=x.so"},
                                {"-fplugin-arg-x-y"},
                                {"-iplugindir=/x"},
                                {"-B/x"},
                                {"-specs=x"},
                                {"--specs=x"},
                                {"@x"},
                                {"-D@x"},
                                {"-I@x"},
                                {"-D", "@x"},
                                {"-I", "-B/x"},
                                {"-I"},
                                {"-fuse-ld=gold"},
                                {"-fuse-linker-plugin"},
                                {"-flto"},
                                {"-fmodule-mapper=|sh"},
                                {"-fcompare-debug=-fplugin=x"},
                                {"-foffload-options=-x"},
                                {"-fdump-tree-all=x"},
                                {"-fsanitize=address"},
                                {"-fprofile-use=x"},
                                {"-Wl,-plugin,x.so"},
                                {"-Wl,@x"},
                                {"-Wl,-rpath,/x,-plugin,x.so"},
                                {"-Wl,-rpath,@x"},
                                {"-Wl,-rpath"},
                                {"-Wl,--audit=x"},
                                {"-Wp,-fplugin=x"},
                                {"-Wa,@x"},
                                {"-Xlinker", "-plugin"},
                                {"-Xpreprocessor", "-O2"},
                                {"-o", "x"},
                                {"-xc++"},
                                {"--sysroot=/x"},
                                {"-T", "x"},
                                {"x.o"},
                                {"-O2 -B/x"},
                                {"-O2\n-B/x"},
                                {"-l@x"},
                                {"--param", "@x=1"},
                                {""}};
    static const words nvrtc[] = {{"@x"},
                                  {"--options-file=x"},
                                  {"--pch-dir=/x"},
                                  {"-D@x"},
                                  {"--ptxas-options=--options-file=x"},
                                  {"-Xptxas", "-v,-o=x"},
                                  {"--time=x"}};
    static const words link[] = {{"@x"}, {"-fplugin=x"}, {"m -B/x"}, {"../x"}, {":/x"}, {""}};
    expect(check_cc, gcc, LENGTH(gcc), false);
    expect(check_nvrtc, nvrtc, LENGTH(nvrtc), false);
    expect(flags_check_link, link, LENGTH(link), false);
}

/* Many families are allowed by their first word, so see what else this compiler has in them. */
TEST(test_no_allowed_f_option_of_this_compiler_names_a_program)
{
    enum { HELP_BYTES = 1 << 18 };
    struct error error;
    char *help = malloc(HELP_BYTES), *rest = help;
    const char *argv[] = {"env", "COLUMNS=999", "cc", "--help=common", "--help=c", NULL};
    assert_true(process_capture(argv, help, HELP_BYTES, &error));
    size_t dangerous = 0;
    for (char *line; (line = strsep(&rest, "\n"));) {
        bool loads = strcasestr(line, "plugin") || strstr(line, " linker instead") ||
                     strstr(line, "<opts>") || strstr(line, "link-time optimization.");
        line = text_trim(line);
        line[strcspn(line, " <[")] = '\0';
        if (loads && strncmp(line, "-f", 2) == 0) {
            dangerous++;
            expect(check_cc, &(words){line}, 1, false);
        }
    }
    assert_true(dangerous >= 3);
    free(help);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_the_flags_that_kernels_are_built_with_are_allowed),
        cmocka_unit_test(test_flags_that_run_or_load_something_are_refused),
        cmocka_unit_test(test_no_allowed_f_option_of_this_compiler_names_a_program),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
