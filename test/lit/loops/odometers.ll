; RUN: %opt -passes='kinase-recompute-tests,kinase-flatten-carries,kinase-split-odometers,print<scalar-evolution>' \
; RUN:   -disable-output %s 2>&1 | FileCheck %s

declare void @visit(i64, i64, i64)

; CHECK-LABEL: execution counts for: @branches
; CHECK-NOT: Unpredictable
; CHECK: Loop %loop: backedge-taken count is (-1 + %n0)
; CHECK: backedge-taken count is (-1 + %n1)
; CHECK: backedge-taken count is (-1 + %n2)
define void @branches(i64 %n0, i64 %n1, i64 %n2) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 1, %entry ], [ %i.next, %latch ]
  %j = phi i64 [ 1, %entry ], [ %j.next, %latch ]
  %k = phi i64 [ 1, %entry ], [ %k.next, %latch ]
  call void @visit(i64 %i, i64 %j, i64 %k)
  %i.1 = add i64 %i, 1
  %i.last = icmp eq i64 %i, %n0
  br i1 %i.last, label %carry.j, label %latch
carry.j:
  %j.1 = add i64 %j, 1
  %j.last = icmp eq i64 %j, %n1
  br i1 %j.last, label %carry.k, label %latch
carry.k:
  %k.1 = add i64 %k, 1
  %k.last = icmp eq i64 %k, %n2
  br i1 %k.last, label %exit, label %latch
latch:
  %i.next = phi i64 [ %i.1, %loop ], [ 1, %carry.j ], [ 1, %carry.k ]
  %j.next = phi i64 [ %j, %loop ], [ %j.1, %carry.j ], [ 1, %carry.k ]
  %k.next = phi i64 [ %k, %loop ], [ %k, %carry.j ], [ %k.1, %carry.k ]
  br label %loop
exit:
  ret void
}

; With m == 0 this loop ends after one visit, in the middle of a row. Nothing rules that out, so the
; original stays for it.
; CHECK-LABEL: execution counts for: @needs_entry_condition
; CHECK-DAG: Loop %loop: backedge-taken count is (-1 + %n)
; CHECK-DAG: backedge-taken count is (-1 + %m)
; CHECK-DAG: Loop %loop.else: Unpredictable backedge-taken count
define void @needs_entry_condition(i64 noundef %n, i64 noundef %m) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i64 [ 0, %entry ], [ %j.next, %loop ]
  call void @visit(i64 %i, i64 %j, i64 0)
  %i.1 = add i64 %i, 1
  %carry = icmp eq i64 %i.1, %n
  %i.next = select i1 %carry, i64 0, i64 %i.1
  %one = zext i1 %carry to i64
  %j.next = add i64 %j, %one
  %done = icmp eq i64 %j.next, %m
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; CHECK-LABEL: execution counts for: @carried_test
; CHECK-NOT: Unpredictable
; CHECK: Loop %loop: backedge-taken count is %n
; CHECK: backedge-taken count is %m
define void @carried_test(i64 %n, i64 %m) {
entry:
  %first = icmp eq i64 %n, 0
  br label %loop
loop:
  %last = phi i1 [ %first, %entry ], [ %last.next, %loop ]
  %i = phi i64 [ %n, %entry ], [ %i.next, %loop ]
  %j = phi i64 [ 0, %entry ], [ %j.next, %loop ]
  call void @visit(i64 %i, i64 %j, i64 0)
  %i.1 = add i64 %i, -1
  %j.1 = add i64 %j, 1
  %i.next = select i1 %last, i64 %n, i64 %i.1
  %j.next = select i1 %last, i64 %j.1, i64 %j
  %last.next = icmp eq i64 %i.next, 0
  %j.last = icmp eq i64 %j, %m
  %done = and i1 %last, %j.last
  br i1 %done, label %exit, label %loop
exit:
  ret void
}

; A carry that depends on data is no odometer.
; CHECK-LABEL: execution counts for: @data_dependent
; CHECK-NEXT: Loop %loop: Unpredictable backedge-taken count
; CHECK-NOT: : backedge-taken count is
define void @data_dependent(ptr %lengths, i64 %m) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i64 [ 0, %entry ], [ %j.next, %loop ]
  call void @visit(i64 %i, i64 %j, i64 0)
  %n = load i64, ptr %lengths
  %i.1 = add i64 %i, 1
  %carry = icmp eq i64 %i.1, %n
  %i.next = select i1 %carry, i64 0, i64 %i.1
  %one = zext i1 %carry to i64
  %j.next = add i64 %j, %one
  %done = icmp eq i64 %j.next, %m
  br i1 %done, label %exit, label %loop
exit:
  ret void
}
