# The eight largest singular values of a matrix, by subspace iteration.
set.seed(1)
a <- matrix(rnorm(1500 * 500), 1500, 500)
v <- matrix(rnorm(500 * 8), 500, 8)
for (step in 1:1500) {
  v <- qr.Q(qr(crossprod(a, a %*% v)))
}
cat(sum(svd(a %*% v)$d), "\n")
