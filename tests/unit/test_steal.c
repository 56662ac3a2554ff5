#include "tuner/device/steal.h"

#include <unistd.h>

#include "tests/unit/scratch.h"
#include "tuner/base/file.h"

TEST(test_it_is_the_mean_over_the_cores_that_are_ours)
{
    scratch_write(state, "stat",
                  "cpu  9 9 9 9 9 9 9 9000 9 9\ncpu0 1 2 3 4 5 6 7 100 9 9\n"
                  "cpu1 1 2 3 4 5 6 7 7000 9 9\ncpu12 1 2 3 4 5 6 7 500 9 9\nintr 5 5\n");
    cpu_set_t ours;
    CPU_ZERO(&ours);
    CPU_SET(0, &ours);
    CPU_SET(12, &ours);
    char path[PATH_MAX];
    struct error error;
    assert_true(path_join(path, *state, "stat", &error));
    assert_near(steal_read_s(path, &ours), 300 / (double)sysconf(_SC_CLK_TCK), 0);
    assert_true(path_join(path, *state, "absent", &error));
    assert_near(steal_read_s(path, &ours), 0, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(test_it_is_the_mean_over_the_cores_that_are_ours)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
