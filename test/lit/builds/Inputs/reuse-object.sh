#!/usr/bin/env bash
# reuse-object.sh BUILD COMPILER ARGUMENTS...
# A compiler launcher for a project that has fetched Kinase. Where BUILD has compiled the same unit
# of Kinase, it only checks that the command finds all headers, and copies that object.
set -euo pipefail
build=$1
shift
previous=
for word; do
  [ "$previous" != -o ] || object=$word
  previous=$word
done

built=$build/${object#_deps/kinase-build/}
if [[ $object != _deps/kinase-build/*.o || ! -f $built ]]; then
  exec "$@"
fi
"$@" -M
cp "$built" "$object"
