"""Templates of expressions and assignments; scope.py lists the placeholders.

Each is defined for all operands, and keeps operands near 1 from growing much. Whatever has a kink
is shifted by an offset, so that equal or zero operands do not land on it.
"""

ARITHMETIC = (
    "($e + $e)",
    "($e - $e)",
    "($e * $e)",
    "($e * $r)",
    "($k * $e)",
    "($k * $e + $r)",
    "($v * $v)",
    "(-$e)",
    "($e / (1.5 + $v * $v))",
    "($e * (0.1 * $t))",
)

LIBRARY = (
    "sin($e)",
    "cos($e)",
    "tanh($e)",
    "atan($e)",
    "erf($e)",
    "erfc($e)",
    "asinh($e)",
    "(sin($v) * cos($v))",
    "tan(0.7 * sin($e))",
    "asin(0.8 * sin($e))",
    "acos(0.5 + 0.3 * cos($e))",
    "sinh(0.3 * $e)",
    "(1 / cosh($e))",
    "exp(-square($e))",
    "exp2(0.3 * $e)",
    "expm1(0.3 * $e)",
    "log(1 + square($e))",
    "log2(1.2 + $v * $v)",
    "log10(2 + sin($e))",
    "log1p($v * $v)",
    "sqrt(0.5 + square($e))",
    "cbrt(0.5 + square($e))",
    "pow($r, 2.0)",
    "pow(0.6 * $r, 3.0)",
    "pow(1 + $v * $v, $k)",
    "pow(1.5 + $v * $v, -square($r))",
    "atan2($e, 0.5 + $v * $v)",
    "hypot($e, 0.5 + $v * $v)",
    "fma($r, $e, $r)",
)

KINKED = (
    "($c ? $e : $e)",
    "($c ? $e : $k)",
    "fabs($e + $o)",
    "fmax($e, $r + $o)",
    "fmin($e - $o, $r)",
    "copysign($r + $o, $r - $o)",
    "($v - floor($v + $o))",
    "($v > 0.1037 ? sqrt($v) : $r)",
    "($v > 0.2037 ? log($v) : 0.0)",
    "($v < -0.3037 ? 0.3 / $v : $r)",
)

FLOAT = (
    "real(single($e))",
    "real(single($e) * single($r))",
    "real(sinf(single($e)))",
    "real(cosf(single($e)))",
    "real(tanhf(single($e)))",
    "real(expf(single(-$v * $v)))",
    "real(sqrtf(single(1 + $v * $v)))",
)

CONDITIONS = (
    "$e < $r + $o",
    "$e > $o",
    "$r > -$o",
    "$t < $t + $i % 3",
    "($t + $i) % 2 == 0",
    "$t > 2",
    "($r < $o && $t != 1)",
    "($t == 3 || $r > $o)",
)

ASSIGNMENTS = (
    "$l = $e;",
    "$l = $k * $e * $r;",
    "$l = $k * $r + $k * $e;",
    "$l += 0.3 * $e;",
    "$l += 0.3 * $e * $r;",
    "$l -= 0.2 * $e;",
    "$l *= 0.7 + 0.2 * $e;",
    "$l /= 1.1 + $v * $v;",
)
