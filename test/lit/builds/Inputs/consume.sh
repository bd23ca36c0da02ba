#!/usr/bin/env bash
# consume.sh install|package|git SOURCE BUILD
# Gets Kinase in one of three ways, then builds and runs the project beside this script with it.
# All of that happens in a temporary folder.
set -euo pipefail
way=$1 source=$2 build=$3
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
inputs=$(realpath "$(dirname "$0")")
cp -r "$inputs/project" "$work/project"
cd "$work"

prefix="$work/moved here"
settings=(-DCMAKE_PREFIX_PATH="$prefix" -DCMAKE_BUILD_TYPE=Release)
case $way in
install)
  cmake --install "$build" --prefix "$work/installed"
  mv installed "$prefix"
  ;;
package)
  cpack --config "$build/CPackConfig.cmake" -B packed
  mkdir "$prefix"
  tar -xf packed/kinase-*.tar.gz -C "$prefix" --strip-components=1
  ;;
git)
  git init -q -b main repository
  cp -r "$source"/{CMakeLists.txt,cmake,include,lib,tools} repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test -c commit.gpgsign=false commit -qm Copy
  unity=$(sed -n 's/^KINASE_UNITY:BOOL=//p' "$build/CMakeCache.txt")
  settings=(-DKINASE_URL="file://$work/repository" -DCMAKE_BUILD_TYPE=None -DKINASE_UNITY="$unity"
    -DCMAKE_CXX_COMPILER_LAUNCHER="bash;$inputs/reuse-object.sh;$build")
  ;;
esac

configure() { cmake -S project -GNinja "${settings[@]}" "$@"; }
configure -B out -DCMAKE_C_COMPILER=clang -DCMAKE_CXX_COMPILER=clang++
cmake --build out --parallel 2
out/across
out/within

if [ "$way" != git ]; then
  ln -s "$prefix/bin/kinase-c++" linked-c++
  "$prefix/bin/kinase-cc" -Werror -O2 -flto -c project/energy.c
  ./linked-c++ -Werror -O2 -flto project/main.cpp energy.o -o wrapped
  ./wrapped
  clang -fplugin="$prefix/lib/ClangEnzyme-$(clang -dumpversion | cut -d. -f1).so" -c project/energy.c
  clang++ -DWITHIN -I"$prefix/include" project/main.cpp energy.o -o aliased
  ./aliased
fi
