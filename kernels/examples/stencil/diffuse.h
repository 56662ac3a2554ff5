/* The new value of the cell at `cell`, in rows of `w`. Both kernels include it. */
#define DIFFUSED(cell, w, rate)                                                                    \
    (*(cell) + (rate) * ((cell)[-(w)] + (cell)[-1] + (cell)[1] + (cell)[w] - 4 * *(cell)))
