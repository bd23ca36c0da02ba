; A function whose loops are plain is left exactly as it was, with its invariants where they are.
; RUN: %opt -passes=verify -S %s -o %t.before
; RUN: %opt -passes=kinase-canonicalize-loops -S %s | diff - %t.before

define void @scale(ptr %x, i64 %n, float %a) {
entry:
  %empty = icmp eq i64 %n, 0
  br i1 %empty, label %exit, label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %square = fmul float %a, %a
  %address = getelementptr float, ptr %x, i64 %i
  store float %square, ptr %address
  %next = add i64 %i, 1
  %done = icmp eq i64 %next, %n
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
