void reference(long n, T gain, const T *taps, const T *x, T *y)
{
    for (long i = 0; i < n; i++) {
        float sum = 0;
        for (int j = 0; j < 4; j++)
            sum += FROM_T(taps[j]) * FROM_T(x[i + j]);
        y[i] = TO_T(FROM_T(y[i]) + FROM_T(gain) * sum);
    }
}
