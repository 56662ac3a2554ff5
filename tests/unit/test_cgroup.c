#include "tuner/device/cgroup.h"

#include "tests/unit/scratch.h"

TEST(test_version_2_takes_the_tightest_limit_above_the_group)
{
    scratch_write(state, "proc/self/cgroup", "0::/jobs/hone\n");
    scratch_write(state, "sys/fs/cgroup/jobs/memory.max", "1000\n");
    scratch_write(state, "sys/fs/cgroup/jobs/cpu.max", "max 100000\n");
    scratch_write(state, "sys/fs/cgroup/jobs/hone/memory.max", "max\n");
    scratch_write(state, "sys/fs/cgroup/jobs/hone/cpu.max", "250000 100000\n");
    assert_near(cgroup_limits(*state).memory_bytes, 1000, 0);
    assert_near(cgroup_limits(*state).cores, 2.5, 0);
}

TEST(test_version_1_is_read_at_a_containers_root)
{
    scratch_write(state, "proc/self/cgroup", "4:memory:/docker/1\n1:cpu,cpuacct:/docker/1\n");
    scratch_write(state, "sys/fs/cgroup/memory/memory.limit_in_bytes", "2048\n");
    scratch_write(state, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
    scratch_write(state, "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
    assert_near(cgroup_limits(*state).memory_bytes, 2048, 0);
    assert_true(isinf(cgroup_limits(*state).cores));
}

TEST(test_a_part_of_a_core_does_not_count)
{
    static const double cases[][2] = {{0.5, 1}, {1.1, 1}, {1.9, 1}, {2, 2}, {9, 4}, {INFINITY, 4}};
    for (size_t i = 0; i < LENGTH(cases); i++)
        assert_near(cgroup_whole_cores(&(struct cgroup_limits){.cores = cases[i][0]}, 4),
                    cases[i][1], 0);
}

TEST(test_with_no_cgroups_there_is_no_limit)
{
    assert_true(isinf(cgroup_limits(*state).memory_bytes));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(test_version_2_takes_the_tightest_limit_above_the_group),
        scratch_test(test_version_1_is_read_at_a_containers_root),
        cmocka_unit_test(test_a_part_of_a_core_does_not_count),
        scratch_test(test_with_no_cgroups_there_is_no_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
