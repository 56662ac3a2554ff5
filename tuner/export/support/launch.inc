
struct hone0_launch { long is_wanted, grid[3], block[3], cluster[3], shared_bytes, numbers[HONE0_LAUNCH_ARGS]; };

/* A dim of 0 may leave the grid empty, though there is still an output to write. */
static inline int hone0_can_launch(struct hone0_launch *launch, int has_empty_dim)
{
    for (int i = 0; i < 3; i++) {
        launch->grid[i] += has_empty_dim && launch->grid[i] == 0 ? launch->cluster[i] : 0;
        if (launch->cluster[i] < 1 || launch->cluster[i] > 8 ||
            launch->grid[i] % launch->cluster[i] != 0 ||
            launch->grid[i] < 1 || launch->grid[i] > (i ? 65535 : 2147483647) ||
            launch->block[i] < 1 || launch->block[i] > (i < 2 ? 1024 : 64))
            return 0;
    }
    return launch->block[0] * launch->block[1] * launch->block[2] <= 1024 &&
           launch->cluster[0] * launch->cluster[1] * launch->cluster[2] <= 8 &&
           launch->shared_bytes >= 0 && launch->shared_bytes <= HONE0_SHARED_BYTES;
}
