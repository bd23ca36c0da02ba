; The pass differentiates IR that no front end made, under both of its names.
;
; RUN: %opt -passes=kinase -S %s -o %t.ll
; RUN: %opt -passes=enzyme -S %s | diff %t.ll -
; RUN: not grep __enzyme %t.ll
; RUN: clang -w %t.ll -lm -o %t && %t | FileCheck %s

; The slope of x^3 + exp(x - 2) at 2 is 13.
; CHECK: 13.000000
; CHECK-NEXT: 6.500000

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@format = constant [4 x i8] c"%f\0A\00"
@enzyme_out = external global i32
declare i32 @printf(ptr, ...)
declare double @__enzyme_autodiff(ptr, ...)
declare double @__enzyme_fwddiff(ptr, ...)

define double @f(double %x, i64 %n) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %power = phi double [ 1.0, %entry ], [ %product, %loop ]
  %product = fmul double %power, %x
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  %shifted = fsub double %x, 2.0
  %growth = call double @llvm.exp.f64(double %shifted)
  %result = fadd double %product, %growth
  ret double %result
}

define i32 @main() {
  %out = load i32, ptr @enzyme_out
  %gradient = call double (ptr, ...) @__enzyme_autodiff(ptr @f, i32 %out, double 2.0, i64 3)
  call i32 (ptr, ...) @printf(ptr @format, double %gradient)
  %tangent = call double (ptr, ...) @__enzyme_fwddiff(ptr @f, metadata !"enzyme_dup", double 2.0,
                                                      double 0.5, i64 3)
  call i32 (ptr, ...) @printf(ptr @format, double %tangent)
  ret i32 0
}
