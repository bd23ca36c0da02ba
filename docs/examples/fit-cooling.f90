! Finds the conductivity of a rod and its loss of heat from the temperatures at the end of a run,
! by gradient descent through the simulation.
!
!   flang-22 -O2 -fpass-plugin=build/lib/Kinase.so include/kinase/enzyme.f90 fit-cooling.f90

module rod
  use, intrinsic :: iso_fortran_env, only: dp => real64
  implicit none
  integer, parameter :: steps = 40
contains

  subroutine simulate(rates, n, u)
    integer, intent(in) :: n
    real(dp), intent(in) :: rates(2)
    real(dp), intent(out) :: u(n)
    integer :: step
    u = 0
    u(n/3:n/2) = 1
    do step = 1, steps
      u(2:n - 1) = u(2:n - 1) + rates(1)*(u(1:n - 2) - 2*u(2:n - 1) + u(3:n)) &
                   - rates(2)*u(2:n - 1)**2
    end do
  end subroutine simulate

  real(dp) function misfit(rates, n, measured)
    integer, intent(in) :: n
    real(dp), intent(in) :: rates(2), measured(n)
    real(dp) :: u(n)
    call simulate(rates, n, u)
    misfit = sum((u - measured)**2)
  end function misfit

end module rod

program fit_cooling
  use enzyme
  use rod
  implicit none
  integer, parameter :: n = 24
  real(dp), parameter :: truth(2) = [0.2_dp, 0.05_dp]
  real(dp) :: measured(n), rates(2), gradient(2), velocity(2)
  integer :: iteration

  call simulate(truth, n, measured)
  rates = [0.1_dp, 0.1_dp]
  velocity = 0
  do iteration = 1, 1000
    gradient = 0
    call enzyme_autodiff(misfit, enzyme_dup, rates, gradient, enzyme_const, n, enzyme_const, measured)
    velocity = 0.9_dp*velocity - 0.005_dp*gradient
    rates = rates + velocity
  end do

  print '(a, f6.4)', 'conductivity ', rates(1), 'loss         ', rates(2)
  if (any(abs(rates - truth) > 1e-4_dp)) error stop 'The fit did not converge.'
  print '(a)', 'The fit converged.'
end program fit_cooling
