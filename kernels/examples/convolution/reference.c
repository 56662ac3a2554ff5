/* An option of the op is a macro, so the filter's size is a constant here and in the kernels. */
enum { SIDE = 2 * RADIUS + 1 };

void reference(int w, int h, const float *input, const float *filter, float *output)
{
    long stride = w + 2L * RADIUS;
    for (long y = 0; y < h; y++) {
        for (long x = 0; x < w; x++) {
            double sum = 0;
            for (long i = 0; i < SIDE; i++)
                for (long j = 0; j < SIDE; j++)
                    sum += (double)input[(y + i) * stride + x + j] * filter[i * SIDE + j];
            output[y * w + x] = (float)sum;
        }
    }
}
