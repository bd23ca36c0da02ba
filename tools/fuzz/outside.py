"""Forms that reach past the source file: into runtime/elsewhere.h, or to a log."""

from .scope import Form, Scope, sided
from .syntax import Statement


def _gain(s: Scope, *choices: str) -> Statement:
    """One of several pieces of code that compute `got`, which then reaches the result."""
    s.unit.calls_out = True
    return s.code("{\nreal got;", s.pick(*choices), "$l += 0.4 * got * $r;\n}")


def unseen_call(s: Scope) -> Statement:
    return _gain(
        s,
        "got = elsewhere::bend($e);",
        "got = elsewhere::bender()($e);",
        "got = elsewhere::total($W);",
        "got = $e;\nelsewhere::halve(&got);",
        "got = $e;\nelsewhere::reset(&got);",
        "got = $e;\nelsewhere::reset(&$l);",
        "real given = $e;\nelsewhere::copy(&got, &given, sizeof got);",
        "real own = $e, *from = &own, *to;\nelsewhere::copy(&to, &from, sizeof to);\ngot = *to;",
    )


def shared_global(s: Scope) -> Statement:
    share = s.pick("elsewhere::pointer = &got;", "elsewhere::keep(&got);")
    place = s.pick("elsewhere::input", "elsewhere::input", "*elsewhere::scratch()")
    return _gain(
        s,
        f"{place} = $e;\nelsewhere::update();\ngot = elsewhere::output;",
        f"{place} = $e;\ngot = elsewhere::observe();",
        f"{place} = $e;\ngot = {s.pick('elsewhere::input', '*elsewhere::scratch()')};",
        "elsewhere::input = $k;\nelsewhere::output = $e;\nelsewhere::update();\n"
        "got = elsewhere::output;",
        f"{share}\ngot = $e;\ngot = elsewhere::follow();",
        f"{share}\ngot = $e;\nelsewhere::bendPointee();",
        f"{share}\ngot = $k;\n*elsewhere::pointer = $e;",
    )


def callback(s: Scope) -> Statement:
    state, function = s.name("state"), s.name("callback")
    s.declare(f"static real {state};")
    if s.chance(0.25):
        s.declare(f"static real {function}(real t) {{ return sin({state} * t); }}")
        return _gain(s, f"{state} = $e;\ngot = elsewhere::integrate({function});")
    cell, data = s.pick((state, "nullptr"), ("got", "&got"))
    place = state if cell == state else "*(real *)data"
    change = s.pick("sin(#)", "0.5 * #", "0.25").replace("#", place)
    s.declare(f"static void {function}(void *data) {{ {place} = {change}; }}")
    return _gain(
        s,
        f"{cell} = $e;\nelsewhere::call({function}, {data});\ngot = {cell};",
        f"elsewhere::subscribe({function}, {data});\n{cell} = $e;\nelsewhere::notify();\n"
        f"got = {cell};",
        f"elsewhere::subscribe(nullptr, {data});\nelsewhere::hook = {function};\n{cell} = $e;\n"
        f"elsewhere::notify();\ngot = {cell};",
    )


def foreign_object(s: Scope) -> Statement:
    stiffness, position = s.pick(("$e", "$k"), ("$k", "$e"), ("$e", "$r"))
    energy = s.pick("elsewhere::energy(spring)", "sin(spring->stiffness)")
    return _gain(
        s,
        "elsewhere::Spring *spring = elsewhere::makeSpring();\nspring->stiffness = $e;\n"
        f"got = {energy};\nelsewhere::release(spring);",
        "elsewhere::Spring spring = {2, $e};\ngot = elsewhere::energy(&spring);",
        f"elsewhere::Force *force = elsewhere::makeForce({stiffness});\n"
        f"got = force->at({position});\ndelete force;",
        "struct Own : elsewhere::Force {\nreal rate;\n"
        "real at(real position) const override { return sin(rate * position); }\n} own;\n"
        "own.rate = $e;\ngot = elsewhere::work(own);",
    )


def foreign_exception(s: Scope) -> Statement:
    caught = "catch (const elsewhere::Fault &fault) { got = fault.value; }"
    thrower = "[](void *data) { throw elsewhere::Fault{sin(*(real *)data)}; }"
    return _gain(
        s,
        f"try {{ elsewhere::raise($e); }} {caught}",
        f"elsewhere::input = $e;\ntry {{ elsewhere::raiseInput(); }} {caught}",
        f"real given = $e;\ntry {{ elsewhere::call({thrower}, &given); }} {caught}",
        "try {\ntry { throw elsewhere::Fault{$e}; }\n"
        f"catch (...) {{ elsewhere::call([](void *) {{ throw; }}, nullptr); }}\n}} {caught}",
        "try {\ntry { elsewhere::raise($k); }\n"
        f"catch (elsewhere::Fault &fault) {{ fault.value *= $e; throw; }}\n}} {caught}",
        "real given = $e;\ntry { throw &given; } catch (real *thrown) { got = sin(*thrown); }",
    )


def constant_call(s: Scope) -> Statement:
    """The second file gets constants alone."""
    return _gain(
        s,
        "got = elsewhere::bend(0.1 * $t);",
        "real weights[8];\nelsewhere::fill(weights, $t);\ngot = weights[$i] * $r;",
        "real weights[8] = {$k, $k, $k, 0.1 * $t};\ngot = elsewhere::total(weights);",
        "elsewhere::input = 0.1 * $t;\nelsewhere::update();\ngot = elsewhere::output;",
        "got = elsewhere::integrate([](real t) { return cos(t); });",
        "elsewhere::Spring *spring = elsewhere::makeSpring();\n"
        "got = elsewhere::energy(spring) * $r;\nelsewhere::release(spring);",
        "elsewhere::Force *force = elsewhere::makeForce($k);\n"
        "got = force->at(0.1 * $t) * $r;\ndelete force;",
        "got = $e;\ntry { elsewhere::raiseIfOdd($t); } catch (int code) { got *= 0.1 * code; }",
    )


def logging(s: Scope) -> Statement:
    """Active values are printed, timed or checked, and nothing comes back."""
    output = s.pick(
        'fprintf(journal, "%d: %g\\n", int($t), logged);',
        'char line[40];\nsnprintf(line, 40, "%g", logged);\nfputs(line, journal);',
        "fwrite(&logged, sizeof logged, 1, journal);\nfflush(journal);",
        'fprintf(journal, "%lx\\n", __builtin_bit_cast(word, logged) * 31 >> 7);',
        'long start = clock();\nfprintf(journal, "%g\\n", logged / (1 + clock() - start));',
        'if (logged != logged) fprintf(journal, "%g\\n", logged), abort();',
    )
    after = [constant_call(s)] if s.chance(0.5) else []
    return s.code("{\nreal logged = $e;", sided(output), after, "$l += 0.4 * logged * $r;\n}")


FORMS = (
    Form(constant_call, 2),
    Form(logging, 2),
    Form(unseen_call, 1.5, refusable=True),
    Form(shared_global, 1.5, refusable=True),
    Form(callback, 1.5, refusable=True),
    Form(foreign_object, 1.2, refusable=True),
    Form(foreign_exception, 1.2, refusable=True),
)
