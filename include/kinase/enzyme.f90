! The module `enzyme`: Kinase's markers and entry points for Fortran. See docs/front-ends.md.

! The plugin knows an entry point by a part of its name, which can't start with an underscore here.
module enzyme_entry_points
  use, intrinsic :: iso_fortran_env, only: real32, real64
  implicit none
  external :: f__enzyme_autodiff, f__enzyme_fwddiff
  real(real32), external :: f32__enzyme_fwddiff
  real(real64), external :: f64__enzyme_fwddiff
end module enzyme_entry_points

module enzyme
  use, intrinsic :: iso_c_binding, only: c_int
  use enzyme_entry_points, only: enzyme_autodiff => f__enzyme_autodiff, &
                                 enzyme_fwddiff => f__enzyme_fwddiff, &
                                 enzyme_fwddiff_real32 => f32__enzyme_fwddiff, &
                                 enzyme_fwddiff_real64 => f64__enzyme_fwddiff
  implicit none
  private :: c_int

  integer(c_int), bind(C) :: enzyme_const, enzyme_dup, enzyme_dupnoneed
  integer(c_int), bind(C) :: enzyme_const_return
end module enzyme
