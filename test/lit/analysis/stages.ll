; Each printer shows the program that is differentiated, as one stage leaves it.
; RUN: %opt -passes='print<kinase-normal-form>' -disable-output %s 2>&1 | \
; RUN:   FileCheck %s --check-prefix=NORMAL
; RUN: %opt -passes='print<kinase-primal>' -disable-output %s 2>&1 | \
; RUN:   FileCheck %s --check-prefix=PRIMAL
; RUN: %opt -passes='print<kinase-activity>' -disable-output %s 2>&1 | \
; RUN:   FileCheck %s --check-prefix=ACTIVITY
; RUN: %opt -passes='print<kinase-derivative>' -disable-output %s 2>&1 | \
; RUN:   FileCheck %s --check-prefix=DERIVATIVE

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@enzyme_const = external global i32
declare double @__enzyme_autodiff(ptr, ...)
declare double @llvm.sin.f64(double)

define void @requests(double %x, ptr %scratch) {
  call double (ptr, ...) @__enzyme_autodiff(ptr @plain, double %x)
  call double (ptr, ...) @__enzyme_autodiff(ptr @borrows, double %x, ptr @enzyme_const, ptr %scratch)
  ret void
}

; The normal form has no local and no call to a small function.
; NORMAL: define internal double @plain
; NORMAL-NOT: alloca
; NORMAL: call double @llvm.sin.f64
; NORMAL-NEXT: ret double
; PRIMAL: define internal double @plain
; ACTIVITY: activity in 'plain':
; DERIVATIVE: define internal {{.*}} @plain
; DERIVATIVE: call double @llvm.cos.f64
define double @plain(double %x) {
  %local = alloca double
  store double %x, ptr %local
  %y = call double @sine(ptr %local)
  ret double %y
}

define internal double @sine(ptr %place) {
  %angle = load double, ptr %place
  %y = call double @llvm.sin.f64(double %angle)
  ret double %y
}

; The float passes through memory without a shadow, so a rewrite gives it a twin.
; NORMAL: define internal double @borrows
; NORMAL-NOT: twins
; PRIMAL: define internal double @borrows
; PRIMAL: call {{.*}} @kinase.model.twins_open
; ACTIVITY: activity in 'borrows':
; ACTIVITY: writes 0[8]: double
; DERIVATIVE: define internal {{.*}} @borrows
define double @borrows(double %x, ptr %scratch) {
  store double %x, ptr %scratch
  %y = call double @square(ptr %scratch)
  ret double %y
}

define double @square(ptr %place) noinline {
  %value = load double, ptr %place
  %y = fmul double %value, %value
  ret double %y
}
