/* Declarations of Kinase's entry points and markers, for C and C++.
 *
 * The plugin knows them by name, so a program may as well declare them itself, with any prototype.
 * docs/interface.md says what each one means. */
#ifndef KINASE_KINASE_H
#define KINASE_KINASE_H

/* In CUDA, all of this serves both the host and the device. */
#ifdef __CUDA__
#pragma clang force_cuda_host_device begin
#pragma clang attribute push(__attribute__((device)), apply_to = variable(is_global))
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* Markers for the next parameter. */
extern int enzyme_const, enzyme_dup, enzyme_dupnoneed, enzyme_out;
extern int enzyme_dupv, enzyme_dupnoneedv, enzyme_scalar, enzyme_vector, enzyme_buffer;

/* Markers for the whole call. */
extern int enzyme_primal_return, enzyme_const_return, enzyme_runtime_activity;
extern int enzyme_width, enzyme_interleave, enzyme_strong_zero, enzyme_budget;
extern int enzyme_allocated, enzyme_tape, enzyme_nofree, enzyme_noret;

#ifdef __cplusplus
}

template <class Result = void, class... Arguments>
Result __enzyme_autodiff(void *function, Arguments...);

template <class Result = void, class... Arguments>
Result __enzyme_fwddiff(void *function, Arguments...);

/* In C, whose prototypes fix the result, a program declares these four itself. */
template <class Result, class... Arguments> Result __enzyme_batch(void *function, Arguments...);

template <class Result = void *, class... Arguments>
Result __enzyme_augmentfwd(void *function, Arguments...);

template <class Result = void, class... Arguments>
Result __enzyme_reverse(void *function, Arguments...);

template <class Result = void, class... Arguments>
Result __enzyme_fwdsplit(void *function, Arguments...);

namespace kinase {
namespace detail {
template <class Wrapper, class R, class... P> R call_wrapped(const Wrapper *f, P... p) {
  return (*f)(static_cast<P &&>(p)...);
}
} // namespace detail
} // namespace kinase

/* For a `std::function` or its like. What it holds is constant. */
template <class Result = void, template <class> class Wrapper, class R, class... P, class... A>
Result __enzyme_autodiff(const Wrapper<R(P...)> &f, A... a) {
  return __enzyme_autodiff<Result>((void *)kinase::detail::call_wrapped<Wrapper<R(P...)>, R, P...>,
                                   enzyme_const, &f, a...);
}

template <class Result = void, template <class> class Wrapper, class R, class... P, class... A>
Result __enzyme_fwddiff(const Wrapper<R(P...)> &f, A... a) {
  return __enzyme_fwddiff<Result>((void *)kinase::detail::call_wrapped<Wrapper<R(P...)>, R, P...>,
                                  enzyme_const, &f, a...);
}

template <class T> T __enzyme_ignore_derivatives(T value);
#else
double __enzyme_autodiff(void *function, ...);
double __enzyme_fwddiff(void *function, ...);
double __enzyme_ignore_derivatives(double value);
#endif

#ifdef __CUDA__
#pragma clang attribute pop
#pragma clang force_cuda_host_device end
#endif

#endif
