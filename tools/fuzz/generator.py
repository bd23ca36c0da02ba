"""Turn a seed into a program."""

import random
from dataclasses import dataclass

from . import (
    atomics,
    broadcast,
    calls,
    containers,
    control,
    expressions,
    memory,
    outside,
    records,
    reuse,
    shortcuts,
    sums,
    trips,
)
from .scope import Form, Scope, Unit
from .syntax import Block, Program

SMALL_FORMS = (*control.FORMS, *memory.FORMS, *records.FORMS, *calls.FORMS)
CORE_FORMS = (*SMALL_FORMS, *broadcast.FORMS, *sums.FORMS)
# A derivative leaves the path of plain loads, stores and arithmetic, or seems to.
UNSEEN_FORMS = (*atomics.FORMS, *trips.FORMS, *reuse.FORMS, *outside.FORMS)
FORM_NAMES = sorted(
    form.name for form in (*CORE_FORMS, *UNSEEN_FORMS, *containers.FORMS, *shortcuts.FORMS)
)

STANDARD_LIBRARY_SHARE = 0.025
UNSEEN_SHARE = 0.2
SHORTCUT_SHARE = 0.2
FLOAT_SHARE = 0.25
LAST_SUM_SHARE = 0.2


@dataclass(frozen=True)
class Recipe:
    """What, besides the seed, decides a program."""

    loops: bool = False
    unseen: bool = False
    special: bool = False
    without: frozenset[str] = frozenset()

    @property
    def is_general(self) -> bool:
        return not self.loops and not self.unseen and not self.special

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
    body = _opening(scope, recipe)
    featured = _unseen_forms(random.Random(f"unseen {seed}"), recipe)
    featured += _shortcut_forms(random.Random(f"shortcuts {seed}"), recipe)
    unit.featured += featured
    while unit.featured or (unit.budget > 0 and len(body) < 6):
        body.insert(unit.rng.randint(0, len(body)), *scope.block(1))
    if recipe.is_general and "summation" not in recipe.without and scope.chance(LAST_SUM_SHARE):
        # Nothing after it overwrites what it reads.
        body += filter(None, [sums.summation(scope)])
    scope.declare(
        "static real f(FUZZ_PARAMETERS) {\nreal u = a * x[0];\nint t = k[0];",
        body,
        scope.fill("return u * $r + a * $r;\n}"),
    )
    features = tuple(form.name for form in featured)
    refusable = any(form.refusable for form in featured) or (unit.exports and unit.calls_out)
    return Program(seed, unit.declarations, frozenset(unit.headers), features, refusable)


def _unit(rng: random.Random, recipe: Recipe) -> Unit:
    """Each program draws on a subset of the forms, so that rare ones meet more often."""
    pool = recipe.allowed(SMALL_FORMS if recipe.unseen or recipe.special else CORE_FORMS)
    forms = [form for form in pool if rng.random() < 0.5]
    uses_float = rng.random() < FLOAT_SHARE
    operations = [
        *expressions.ARITHMETIC,
        *rng.sample(expressions.LIBRARY, 4),
        *rng.sample(expressions.KINKED, 2),
        *rng.sample(expressions.FLOAT, 2 if uses_float else 0),
    ]
    budget = rng.randint(2, 5) if recipe.is_general else rng.randint(0, 3 if recipe.special else 1)
    return Unit(rng, forms, operations, budget, uses_float)


def _unseen_forms(rng: random.Random, recipe: Recipe) -> list[Form]:
    """A form that may be refused gets no company, whose faults its refusal would hide."""
    forms = recipe.allowed(UNSEEN_FORMS)
    if not forms or not (recipe.unseen or (recipe.is_general and rng.random() < UNSEEN_SHARE)):
        return []
    first, second = rng.choices(forms, [form.weight for form in forms], k=2)
    alone = first.refusable or second.refusable or rng.random() < 0.7
    return [first] if alone else [first, second]


def _shortcut_forms(rng: random.Random, recipe: Recipe) -> list[Form]:
    forms = recipe.allowed(shortcuts.FORMS)
    if not forms or not (recipe.special or (recipe.is_general and rng.random() < SHORTCUT_SHARE)):
        return []
    return rng.choices(forms, [form.weight for form in forms], k=rng.randint(1, 3))


def _opening(scope: Scope, recipe: Recipe) -> Block:
    if recipe.loops:
        forms = list(broadcast.FORMS)
    elif recipe.is_general and scope.chance(STANDARD_LIBRARY_SHARE):
        forms = recipe.allowed(containers.FORMS)
    else:
        forms = []
    if not forms:
        return []
    (form,) = scope.unit.rng.choices(forms, [form.weight for form in forms])
    statement = form.write(scope)
    return [statement] if statement else []
