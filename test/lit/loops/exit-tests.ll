; RUN: %opt -passes=kinase-fold-exit-tests %s -o %t.bc
; RUN: %opt -passes='print<scalar-evolution>' -disable-output %t.bc 2>&1 | FileCheck %s
; RUN: lli %s > %t.expected
; RUN: lli %t.bc | diff - %t.expected

; CHECK-LABEL: execution counts for: @overflow_guard
; CHECK-NEXT: Loop %loop: backedge-taken count is
define i8 @overflow_guard(i8 %start, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %wraps = icmp ugt i8 %i, 126
  %past = icmp sgt i8 %next, %n
  %done = select i1 %wraps, i1 true, i1 %past
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %i
}

; CHECK-LABEL: execution counts for: @wraps_around
; CHECK-NEXT: Loop %loop: backedge-taken count is
define i8 @wraps_around(i8 %start, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %next = add i8 %i, -1
  %below = icmp sle i8 %i, %n
  %other = icmp ne i8 %i, 100
  %more = and i1 %below, %other
  br i1 %more, label %loop, label %exit
exit:
  ret i8 %i
}

; With n == 255 the loop never ends, and must not start to.
; CHECK-LABEL: execution counts for: @maybe_endless
; CHECK-DAG: Loop %loop: backedge-taken count is
; CHECK-DAG: Loop %loop.else: Unpredictable backedge-taken count
define i8 @maybe_endless(i8 %start, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ %start, %entry ], [ %next, %loop ]
  %next = add i8 %i, 1
  %done = icmp ugt i8 %i, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %i
}

; The prologue leaves a multiple of 4 iterations, so the unrolled loop meets its bound.
; CHECK-LABEL: execution counts for: @unrolled
; CHECK-NOT: Unpredictable
; CHECK: Loop %loop: backedge-taken count is
; CHECK-NOT: Unpredictable
define i8 @unrolled(i8 %start, i8 %n) {
entry:
  %trips = sub i8 %n, %start
  %odd = and i8 %trips, 3
  %none = icmp eq i8 %odd, 0
  br i1 %none, label %rest, label %prologue
prologue:
  %after = add i8 %start, %odd
  br label %rest
rest:
  %first = phi i8 [ %start, %entry ], [ %after, %prologue ]
  br label %loop
loop:
  %i = phi i8 [ %first, %rest ], [ %next, %loop ]
  %next = add i8 %i, 4
  %done = icmp eq i8 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret i8 %i
}

@format = private constant [13 x i8] c"%d %d %d %d\0A\00"
declare i32 @printf(ptr, ...)

; Tries every start with every bound.
; CHECK-LABEL: execution counts for: @main
define i32 @main() {
entry:
  br label %loop
loop:
  %pair = phi i16 [ 0, %entry ], [ %next, %loop ]
  %start = trunc i16 %pair to i8
  %high = lshr i16 %pair, 8
  %n = trunc i16 %high to i8
  %finite = call i8 @llvm.umin.i8(i8 %n, i8 254)
  %a = call i8 @overflow_guard(i8 %start, i8 %n)
  %b = call i8 @wraps_around(i8 %start, i8 %n)
  %c = call i8 @maybe_endless(i8 %start, i8 %finite)
  %d = call i8 @unrolled(i8 %start, i8 %n)
  %a.int = zext i8 %a to i32
  %b.int = zext i8 %b to i32
  %c.int = zext i8 %c to i32
  %d.int = zext i8 %d to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %a.int, i32 %b.int, i32 %c.int, i32 %d.int)
  %next = add i16 %pair, 1
  %done = icmp eq i16 %next, 0
  br i1 %done, label %exit, label %loop
exit:
  ret i32 0
}
