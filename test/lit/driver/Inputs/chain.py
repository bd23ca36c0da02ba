"""Prints a program whose calls nest 5,000 deep, and each multiply by 1.001."""

DEPTH = 5000

print('#include "check.h"')
print("static double f0(double x) { return x * x; }")
for level in range(1, DEPTH + 1):
    print(f"NOINLINE static double f{level}(double x) {{ return 1.001 * f{level - 1}(x); }}")
print(f"""
int main(void) {{
  CHECK_NEAR(__enzyme_autodiff(f{DEPTH}, 3.0), 6 * pow(1.001, {DEPTH}), 1e-10);
  CHECK_NEAR(__enzyme_fwddiff(f{DEPTH}, 3.0, 1.0), 6 * pow(1.001, {DEPTH}), 1e-10);
  return check_done();
}}""")
