; An integer takes on the type of the memory that it is moved to or from, for each call apart.
;
; RUN: %opt -passes='print<kinase-types>' -disable-output %s 2>&1 | FileCheck %s

target datalayout = "e-m:e-i64:64-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

; CHECK-LABEL: types in 'carried':
; CHECK: %word: double
; CHECK-NOT: %count: {{.*}}double
define double @carried(ptr %to, ptr %from, ptr %counter) {
  %word = load i64, ptr %from
  store i64 %word, ptr %to
  %count = load i64, ptr %counter
  %factor = sitofp i64 %count to double
  %value = load double, ptr %from
  %result = fmul double %value, %factor
  ret double %result
}

; CHECK-LABEL: types in 'address':
; CHECK: %word: {0: float}
define float @address(ptr %from) {
  %word = load i64, ptr %from
  %pointer = inttoptr i64 %word to ptr
  %value = load float, ptr %pointer
  ret float %value
}

; CHECK-LABEL: types in 'caller':
; CHECK: types in 'move', called from 'caller':
; CHECK: %word: double{{$}}
; CHECK: types in 'move', called from 'caller':
; CHECK: %word: float{{$}}
define double @caller(ptr %wide, ptr %wide.to, ptr %narrow, ptr %narrow.to) {
  %a = load double, ptr %wide
  call void @move(ptr %wide.to, ptr %wide)
  %b = load float, ptr %narrow
  call void @move(ptr %narrow.to, ptr %narrow)
  %c = fpext float %b to double
  %result = fmul double %a, %c
  ret double %result
}

; CHECK-LABEL: types in 'move':
; CHECK-NOT: {{float|double}}
define void @move(ptr %to, ptr %from) noinline {
  %word = load i64, ptr %from
  store i64 %word, ptr %to
  ret void
}
