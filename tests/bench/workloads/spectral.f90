! Diffusion on spectral elements of 10 by 10 by 10 points. As in Nek5000, a derivative along each
! axis is a small matrix product.
program spectral
  implicit none
  integer, parameter :: n = 10, elements = 200, steps = 600
  double precision :: d(n, n), slope(n, n, n), change(n, n, n)
  double precision, allocatable :: u(:, :, :, :)
  integer :: i, j, e, step

  d = reshape([((sin(dble(i + 3 * j * j)) / n, i = 1, n), j = 1, n)], [n, n])
  u = reshape([(cos(dble(i)), i = 1, n**3 * elements)], [n, n, n, elements])
  do step = 1, steps
    do e = 1, elements
      call dgemm('N', 'N', n, n * n, n, 1d0, d, n, u(1, 1, 1, e), n, 0d0, slope, n)
      call dgemm('T', 'N', n, n * n, n, 1d0, d, n, slope, n, 0d0, change, n)
      do i = 1, n
        call dgemm('N', 'T', n, n, n, 1d0, u(1, 1, i, e), n, d, n, 0d0, slope, n)
        call dgemm('N', 'N', n, n, n, 1d0, slope, n, d, n, 1d0, change(1, 1, i), n)
      end do
      call dgemm('N', 'T', n * n, n, n, 1d0, u(1, 1, 1, e), n * n, d, n, 0d0, slope, n * n)
      call dgemm('N', 'N', n * n, n, n, 1d0, slope, n * n, d, n, 1d0, change, n * n)
      call daxpy(n**3, -1d-2, change, 1, u(1, 1, 1, e), 1)
    end do
  end do
  print *, sum(u**2)
end program
