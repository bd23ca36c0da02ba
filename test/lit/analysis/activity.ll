; RUN: %opt -passes='print<kinase-activity>' -disable-output %s 2>&1 | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@enzyme_const = external global i32
@format = constant [4 x i8] c"%g\0A\00"
declare double @__enzyme_autodiff(ptr, ...)
declare i32 @printf(ptr, ...)
declare ptr @malloc(i64)

define void @requests(double %x, double %k, ptr %p, ptr %dp, ptr %table, i1 %which) {
  call double (ptr, ...) @__enzyme_autodiff(ptr @scalars, double %x, ptr @enzyme_const, double %k)
  call double (ptr, ...) @__enzyme_autodiff(ptr @pointers, ptr %p, ptr %dp,
                                            ptr @enzyme_const, ptr %table, i1 %which)
  call double (ptr, ...) @__enzyme_autodiff(ptr @calls, double %x, ptr @enzyme_const, ptr %table)
  ret void
}

; A value is active if it depends on an active input and the result depends on it.
; CHECK-LABEL: activity in 'scalars':
; CHECK-DAG: %unvaried: constant
; CHECK-DAG: %printed: constant
; CHECK-DAG: %compared: constant
; CHECK-DAG: %rounded: constant
; CHECK-DAG: %product: active double
; CHECK-DAG: %result: active double
define double @scalars(double %x, double %k) {
  %unvaried = fmul double %k, %k
  %printed = fadd double %x, 1.0
  call i32 (ptr, ...) @printf(ptr @format, double %printed)
  %compared = fadd double %x, 2.0
  %positive = fcmp ogt double %compared, 0.0
  %whole = fptosi double %x to i32
  %rounded = sitofp i32 %whole to double
  %product = fmul double %x, %unvaried
  %result = select i1 %positive, double %product, double %rounded
  ret double %result
}

; A supplied pointer is active unless the caller gives it no shadow of its own.
; CHECK-LABEL: activity in 'pointers':
; CHECK-DAG: %given: supplied pointer
; CHECK-DAG: %entry: constant
; CHECK-DAG: %either: mixed pointer
; CHECK-DAG: %from.given: active double
; CHECK-DAG: %from.table: constant
; CHECK-DAG: %from.either: active double
define double @pointers(ptr %p, ptr %table, i1 %which) {
  %given = getelementptr double, ptr %p, i64 1
  %entry = getelementptr double, ptr %table, i64 1
  %either = select i1 %which, ptr %p, ptr %table
  %from.given = load double, ptr %given
  %from.table = load double, ptr %entry
  %index = fptosi double %from.table to i64
  %element = getelementptr double, ptr %either, i64 %index
  %from.either = load double, ptr %element
  %product = fmul double %from.given, %from.table
  %result = fmul double %product, %from.either
  ret double %result
}

; Activity passes through a callee's memory, and one call does not taint another.
; CHECK-LABEL: activity in 'calls':
; CHECK-DAG: %block: active pointer
; CHECK-DAG: %from.block: active double
; CHECK-DAG: %from.table: constant
; CHECK-LABEL: activity in 'put':
; CHECK: writes 0[8]: double
; CHECK-LABEL: activity in 'square':
; CHECK: %value: active double
; CHECK-NOT: activity in
define double @calls(double %x, ptr %table) {
  %block = call ptr @malloc(i64 8)
  call void @put(ptr %block, double %x)
  %of.block = call double @square(ptr %block)
  %of.table = call double @square(ptr %table)
  %from.block = fadd double %of.block, 1.0
  %from.table = fadd double %of.table, 1.0
  %result = fmul double %from.block, %from.table
  ret double %result
}

define void @put(ptr %place, double %value) noinline {
  store double %value, ptr %place
  ret void
}

define double @square(ptr %place) noinline {
  %value = load double, ptr %place
  %result = fmul double %value, %value
  ret double %result
}
