; Rules and the shadows of globals may be named in metadata.
;
; RUN: %opt -passes='preserve-nvvm,default<O1>,enzyme' -S %s -o %t.ll
; RUN: clang -w %t.ll -o %t && %t | FileCheck %s

; The rules say that the slope of @step is 10. The gradient by @gain, 3, is added to 100.
; CHECK: 20 103 329

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@format = constant [10 x i8] c"%g %g %g\0A\00"
@gain = global double 2.0, !enzyme_shadow !{ptr @dgain}
@dgain = global double 100.0
declare i32 @printf(ptr, ...)
declare double @__enzyme_autodiff(ptr, ...)
declare double @__enzyme_fwddiff(ptr, ...)

define double @step(double %x) !enzyme_augment !{ptr @step_forward}
    !enzyme_gradient !{ptr @step_reverse} !enzyme_derivative !{ptr @step_tangent} {
  ret double %x
}

define double @step_forward(double %x) {
  ret double %x
}

define double @step_reverse(double %x, double %seed) {
  %gradient = fmul double %seed, 10.0
  ret double %gradient
}

define { double, double } @step_tangent(double %x, double %dx) {
  %tangent = fmul double %dx, 10.0
  %first = insertvalue { double, double } poison, double %x, 0
  %both = insertvalue { double, double } %first, double %tangent, 1
  ret { double, double } %both
}

define double @f(double %x) {
  %gain = load double, ptr @gain
  %y = call double @step(double %x)
  %result = fmul double %gain, %y
  ret double %result
}

define i32 @main() {
  %enzyme_out = alloca i32
  %dx = call double (ptr, ...) @__enzyme_autodiff(ptr @f, ptr %enzyme_out, double 3.0)
  %dgain = load double, ptr @dgain
  %tangent = call double (ptr, ...) @__enzyme_fwddiff(ptr @f, double 3.0, double 1.0)
  call i32 (ptr, ...) @printf(ptr @format, double %dx, double %dgain, double %tangent)
  ret i32 0
}
