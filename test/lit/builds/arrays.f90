! Fortran's array operations in both modes, against central differences. Without optimisation Flang
! leaves most of them to its run-time library.
! REQUIRES: flang
! RUN: rm -rf %t && mkdir %t && cd %t
! RUN: flang -O0 -fpass-plugin=%plugin %root/include/kinase/enzyme.f90 %s && ./a.out | FileCheck %s
! RUN: flang -O2 -g -fpass-plugin=%plugin %root/include/kinase/enzyme.f90 %s && ./a.out | FileCheck %s
! CHECK: checks passed

module subjects
  implicit none
  integer, parameter :: n = 4
  type :: particle
    real(8) :: position, velocity
    integer :: id
  end type particle
contains

  function squares(x) result(y)
    real(8), intent(in) :: x(:)
    real(8) :: y(size(x))
    y = x*x
  end function squares

  subroutine double_both(pair)
    real(8), intent(inout) :: pair(2)
    pair = 2*pair(1)*pair
  end subroutine double_both

  real(8) function reductions(x)
    real(8), intent(in) :: x(n)
    reductions = sum(x, mask=x > 1) + product(x) + maxval(x)*minval(x) + norm2(x) &
                 + dot_product(x, sin(x)) + mod(7*x(1), x(2)) + modulo(-7*x(3), x(4))
  end function reductions

  real(8) function sections(x)
    real(8), intent(in) :: x(n)
    real(8) :: w(n)
    w = x(2)
    w = w + squares(x)
    w(2:n) = w(1:n - 1)
    where (w > 2) w = sqrt(w)
    call double_both(w(1:n:2))
    if (w(1) < 0) error stop 'negative'
    if (w(1) > 1d9) print *, 'large', w
    sections = sum(w*x)
  end function sections

  real(8) function matrices(x)
    real(8), intent(in) :: x(n)
    real(8), allocatable :: a(:, :), b(:, :), v(:)
    allocate (a(n, 2))
    a(:, 1) = x
    a(:, 2) = exp(-x)
    b = matmul(transpose(a), a)
    v = x
    v = matmul(v, a)
    v = matmul(b, v)
    matrices = v(1) - v(2)*size(v)
  end function matrices

  real(8) function scalars(x)
    real(8), intent(in) :: x(n)
    type(particle) :: p, q
    complex(8) :: z
    p = particle(x(1), x(2), 3)
    q = p
    z = cmplx(x(3), x(4), 8)
    scalars = q%position**q%id*q%velocity + abs(z*z + 1/z) + sign(x(1), -x(2))**3 + x(2)**x(3)
  end function scalars

  real(4) function single(x)
    real(4), intent(in) :: x(2)
    single = sum(x*x)*maxval(x)
  end function single

  subroutine compare(f, gradient, slope)
    interface
      real(8) function f(x)
        real(8), intent(in) :: x(4)
      end function f
    end interface
    real(8), intent(in) :: gradient(n), slope
    real(8) :: expected(n), step(n)
    integer :: i
    do i = 1, n
      step = 0
      step(i) = 1d-6
      expected(i) = (f(point() + step) - f(point() - step))/2d-6
    end do
    if (all(abs(gradient - expected) < 1d-5) .and. abs(slope - sum(expected*point())) < 1d-5) return
    print *, 'expected', expected, 'got', gradient, slope
    error stop
  end subroutine compare

  function point()
    real(8) :: point(n)
    point = [0.7d0, 1.3d0, 0.4d0, 1.9d0]
  end function point

end module subjects

program arrays
  use enzyme
  use subjects
  implicit none
  real(8) :: x(n), along(n), dx(n, 4)
  real(4) :: y(2), dy(2)

  x = point()
  along = x
  dx = 0
  call enzyme_autodiff(reductions, x, dx(1, 1))
  call compare(reductions, dx(:, 1), enzyme_fwddiff_real64(reductions, x, along))
  call enzyme_autodiff(sections, enzyme_dup, x, dx(1, 2))
  call compare(sections, dx(:, 2), enzyme_fwddiff_real64(sections, x, along))
  call enzyme_autodiff(matrices, x, dx(1, 3))
  call compare(matrices, dx(:, 3), enzyme_fwddiff_real64(matrices, x, along))
  call enzyme_autodiff(scalars, x, dx(1, 4))
  call compare(scalars, dx(:, 4), enzyme_fwddiff_real64(scalars, x, along))

  y = [1, 2]
  dy = 0
  call enzyme_autodiff(single, y, dy)
  if (any(dy /= [4, 13]) .or. enzyme_fwddiff_real32(single, y, dy) /= 185) error stop 'single'
  print *, 'checks passed'
end program arrays
