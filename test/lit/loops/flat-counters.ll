; A counter that wraps round in a narrow type is a nest only while it fits there.
; RUN: %opt -passes=kinase-split-flat-counters -S %s -o %t.ll
; RUN: FileCheck %s < %t.ll
; RUN: lli %s > %t.expected
; RUN: lli %t.ll | diff - %t.expected

@format = private constant [7 x i8] c"%d %d\0A\00"
@table = private constant [256 x i8] zeroinitializer
declare i32 @printf(ptr, ...)

; CHECK-LABEL: @narrow(
; CHECK: nest.latch:
define void @narrow(i64 %total, i8 %n) {
entry:
  br label %loop
loop:
  %t = phi i64 [ 0, %entry ], [ %next, %loop ]
  %low = trunc i64 %t to i8
  %column = urem i8 %low, %n
  %index = zext i8 %column to i32
  %address = getelementptr i8, ptr @table, i32 %index
  %element = load i8, ptr %address
  %wide = zext i8 %element to i32
  call i32 (ptr, ...) @printf(ptr @format, i32 %index, i32 %wide)
  %next = add i64 %t, 1
  %done = icmp eq i64 %next, %total
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

define i32 @main() {
  call void @narrow(i64 100, i8 10)
  call void @narrow(i64 300, i8 10)
  ret i32 0
}
