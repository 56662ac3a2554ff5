void reference(long count, T *y)
{
    for (long i = 0; i < count; i++)
        y[i] = 1;
}

void kernel(long count, T *y, void *work)
{
    (void)work;
    reference(count, y);
}
