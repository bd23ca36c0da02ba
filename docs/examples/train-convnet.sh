#!/bin/bash
# Trains the network of train-convnet.mlir. The argument is KinaseMLIR.so, if that is not in build.
set -euo pipefail

here=$(dirname "$0")
plugin=${1:-$here/../../build/lib/KinaseMLIR.so}
llvm=${LLVM_ROOT:-/usr/lib/llvm-22}
tosa='func.func(tosa-to-linalg-named,tosa-to-linalg,tosa-to-tensor,tosa-to-arith)'

"$llvm/bin/mlir-opt" --load-dialect-plugin="$plugin" --load-pass-plugin="$plugin" \
  --pass-pipeline="builtin.module($tosa,kinase-compile)" "$here/train-convnet.mlir" |
  "$llvm/bin/mlir-runner" -O1 -e main -entry-point-result=void \
    -shared-libs="$llvm/lib/libmlir_c_runner_utils.so"
