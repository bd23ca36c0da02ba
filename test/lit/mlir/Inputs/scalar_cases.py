"""Print a function for each scalar operation, which maps it over tensors."""

REAL, COMPLEX = "f64", "complex<f64>"

UNARY = (
    "absf cbrt exp exp2 expm1 log1p sin cos tan asin acos atan sinh cosh tanh asinh atanh erf erfc"
)
POSITIVE = "sqrt rsqrt log log2 log10 acosh"
STEPS = "floor ceil trunc round roundeven"
BINARY = "addf subf mulf divf remf maxnumf minnumf maximumf minimumf"
COMPLEX_UNARY = "neg conj sign sqrt rsqrt exp expm1 log log1p sin cos tan tanh"
COMPLEX_BINARY = "add sub mul div pow atan2"

# Defines %p, which is above 1.
ABOVE_ONE = "%q = math.absf %x : f64\n    %p = math.exp %q : f64\n    "


def case(name: str, inputs: list[str], result: str, body: str) -> None:
    """The body computes %r from %x, %y and %z."""
    names = "xyz"[: len(inputs)]
    tensors = [f"tensor<9x{each}>" for each in inputs]
    output = f"tensor<9x{result}>"
    parameters = ", ".join(f"%{n}s: {t}" for n, t in zip(names, tensors, strict=True))
    operands = f"{', '.join(f'%{n}s' for n in names)} : {', '.join(tensors)}"
    print(f"""\
func.func @{name}({parameters}) -> {output} {{
  %empty = tensor.empty() : {output}
  %rs = linalg.map ins({operands}) outs(%empty : {output})
      ({", ".join(f"%{n}: {t}" for n, t in zip(names, inputs, strict=True))}, %old: {result}) {{
    {body}
    linalg.yield %r : {result}
  }}
  return %rs : {output}
}}""")


def real(name: str, arity: int, body: str) -> None:
    case(f"real_{name}", [REAL] * arity, REAL, body)


def constant(value: float, kind: str = REAL) -> str:
    return f"%c = arith.constant {value} : {kind}\n    "


for op in UNARY.split():
    real(op, 1, f"%r = math.{op} %x : f64")
for op in POSITIVE.split():
    real(op, 1, f"{ABOVE_ONE}%r = math.{op} %p : f64")
for op in STEPS.split():
    real(op, 1, f"{ABOVE_ONE}%s = math.{op} %p : f64\n    %r = arith.mulf %s, %x : f64")
for op in BINARY.split():
    real(op, 2, f"%r = arith.{op} %x, %y : f64")
for op in ("atan2", "copysign"):
    real(op, 2, f"%r = math.{op} %x, %y : f64")
for i, exponent in enumerate([-1.5, 0.5, 0.75, 1.0, 2.5, 3.0, 3.3]):
    real(f"power{i}", 1, f"{ABOVE_ONE}{constant(exponent)}%r = math.powf %p, %c : f64")
for i, exponent in enumerate([-2, 3, 20]):
    real(f"fpowi{i}", 1, f"{constant(exponent, 'i32')}%r = math.fpowi %x, %c : f64, i32")
real("powf", 2, f"{ABOVE_ONE}%r = math.powf %p, %y : f64")
real("negf", 1, "%r = arith.negf %x : f64")
real("fma", 3, "%r = math.fma %x, %y, %z : f64")
real("sincos", 1, "%s, %c = math.sincos %x : f64\n    %r = arith.divf %s, %c : f64")
real("select", 3, "%c = arith.cmpf olt, %x, %y : f64\n    %r = arith.select %c, %y, %z : f64")
real("clampf", 3, "%r = math.clampf %x to [%y, %z] : f64")
real(
    "casts",
    1,
    "%w = arith.extf %x : f64 to f80\n    %s = arith.mulf %w, %w : f80\n"
    "    %r = arith.truncf %s : f80 to f64",
)
real(
    "untaken_nan",
    1,
    f"{constant(0.0)}%s = math.sqrt %x : f64\n    %t = arith.cmpf ogt, %x, %c : f64\n"
    "    %r = arith.select %t, %s, %c : f64",
)

for op in COMPLEX_UNARY.split():
    case(f"complex_{op}", [COMPLEX], COMPLEX, f"%r = complex.{op} %x : {COMPLEX}")
for op in COMPLEX_BINARY.split():
    case(f"complex_{op}", [COMPLEX] * 2, COMPLEX, f"%r = complex.{op} %x, %y : {COMPLEX}")
for op in ("re", "im", "abs", "angle"):
    case(f"complex_{op}", [COMPLEX], REAL, f"%r = complex.{op} %x : {COMPLEX}")
case("complex_create", [REAL] * 2, COMPLEX, f"%r = complex.create %x, %y : {COMPLEX}")
case(
    "complex_powi",
    [COMPLEX],
    COMPLEX,
    f"{constant(3, 'i32')}%r = complex.powi %x, %c : {COMPLEX}, i32",
)
case(
    "complex_select",
    [COMPLEX, COMPLEX, REAL],
    COMPLEX,
    f"{constant(0.0)}%t = arith.cmpf olt, %z, %c : f64\n"
    f"    %r = arith.select %t, %x, %y : {COMPLEX}",
)
