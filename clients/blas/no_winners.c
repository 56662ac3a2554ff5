/* The table of a library that only records. */
#include "clients/blas/winner.h"

const struct blas_winner hone_winners[1];
