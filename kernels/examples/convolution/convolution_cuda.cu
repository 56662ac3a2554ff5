/* A block copies its patch of the image, with the halo, to shared memory. Each thread then sums a
 * tile of outputs. All threads read the same weight at once, which constant memory is made for.
 * The knobs are in lower case, as in a source written for Kernel Tuner. */
constexpr int side = 2 * RADIUS + 1;
constexpr int patch_w = block_size_x * tile_size_x, patch_h = block_size_y * tile_size_y;

__constant__ float d_filter[side * side];

__global__ void convolve(float *output, const float *input, int w, int h)
{
    __shared__ float patch[patch_h + 2 * RADIUS][patch_w + 2 * RADIUS];
    long left = (long)blockIdx.x * patch_w, top = (long)blockIdx.y * patch_h;
    long input_w = w + 2L * RADIUS, input_h = h + 2L * RADIUS;
    for (int y = threadIdx.y; y < patch_h + 2 * RADIUS; y += block_size_y)
        for (int x = threadIdx.x; x < patch_w + 2 * RADIUS; x += block_size_x)
            patch[y][x] =
                top + y < input_h && left + x < input_w ? input[(top + y) * input_w + left + x] : 0;
    __syncthreads();

    float sums[tile_size_y][tile_size_x] = {};
    for (int i = 0; i < side; i++)
        for (int j = 0; j < side; j++)
            for (int y = 0; y < tile_size_y; y++)
                for (int x = 0; x < tile_size_x; x++)
                    sums[y][x] += d_filter[i * side + j] *
                                  patch[threadIdx.y + y * block_size_y + i]
                                       [threadIdx.x + x * block_size_x + j];

    for (int y = 0; y < tile_size_y; y++) {
        for (int x = 0; x < tile_size_x; x++) {
            long row = top + threadIdx.y + y * block_size_y;
            long column = left + threadIdx.x + x * block_size_x;
            if (row < h && column < w)
                output[row * w + column] = sums[y][x];
        }
    }
}
