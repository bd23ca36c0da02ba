"""Turn a seed into a program."""

import random
from dataclasses import dataclass

from . import broadcast, calls, containers, control, expressions, memory, records, sums
from .scope import Form, Scope, Unit
from .syntax import Block, Program

CORE_FORMS = (
    *control.FORMS,
    *memory.FORMS,
    *records.FORMS,
    *calls.FORMS,
    *broadcast.FORMS,
    *sums.FORMS,
)
FORM_NAMES = sorted(form.name for form in (*CORE_FORMS, *containers.FORMS))

STANDARD_LIBRARY_SHARE = 0.025
FLOAT_SHARE = 0.25
LAST_SUM_SHARE = 0.2


@dataclass(frozen=True)
class Recipe:
    """What, besides the seed, decides a program."""

    loops: bool = False
    without: frozenset[str] = frozenset()

    def allowed(self, forms: tuple[Form, ...]) -> list[Form]:
        return [form for form in forms if form.name not in self.without]


def generate(seed: int, recipe: Recipe) -> Program:
    unit = _unit(random.Random(seed), recipe)
    scope = Scope(
        unit,
        variables=("a", "u"),
        readings=("b",),
        arrays=("z", "x", "y"),
        sources=("c",),
        integers=("t",),
        counts=("m", "n"),
        exits=("return a * $e;",),
        in_entry=True,
    )
    body = _featured_statements(scope, recipe)
    while unit.budget > 0 and len(body) < 6:
        body.insert(unit.rng.randint(0, len(body)), *scope.block(1))
    if not recipe.loops and "summation" not in recipe.without and scope.chance(LAST_SUM_SHARE):
        # Nothing after it overwrites what it reads.
        body += filter(None, [sums.summation(scope)])
    scope.declare(
        "static real f(FUZZ_PARAMETERS) {\nreal u = a * x[0];\nint t = k[0];",
        body,
        scope.fill("return u * $r + a * $r;\n}"),
    )
    return Program(seed, unit.declarations, frozenset(unit.headers))


def _unit(rng: random.Random, recipe: Recipe) -> Unit:
    """Each program draws on a subset of the forms, so that rare ones meet more often."""
    forms = [form for form in recipe.allowed(CORE_FORMS) if rng.random() < 0.5]
    uses_float = rng.random() < FLOAT_SHARE
    operations = [
        *expressions.ARITHMETIC,
        *rng.sample(expressions.LIBRARY, 4),
        *rng.sample(expressions.KINKED, 2),
        *rng.sample(expressions.FLOAT, 2 if uses_float else 0),
    ]
    budget = rng.randint(0, 1) if recipe.loops else rng.randint(2, 5)
    return Unit(rng, forms, operations, budget, uses_float)


def _featured_statements(scope: Scope, recipe: Recipe) -> Block:
    if recipe.loops:
        forms = list(broadcast.FORMS)
    elif scope.chance(STANDARD_LIBRARY_SHARE):
        forms = recipe.allowed(containers.FORMS)
    else:
        forms = []
    if not forms:
        return []
    (form,) = scope.unit.rng.choices(forms, [form.weight for form in forms])
    statement = form.write(scope)
    return [statement] if statement else []
