"""Which of Kinase's optimisations are off for a seed."""

import random
from dataclasses import dataclass

SEEDS_PER_BLOCK = 20


@dataclass(frozen=True)
class Ablation:
    always: tuple[str, ...] = ()
    sometimes: tuple[str, ...] = ()

    def switches_off(self, seed: int) -> tuple[str, ...]:
        """Every second block of seeds shares a subset, so that it can be compiled as one batch."""
        block = seed // SEEDS_PER_BLOCK
        if block % 2 == 0 or not self.sometimes:
            return self.always
        rng = random.Random(block)
        # Small subsets are the likelier, because one optimisation often needs another to be on.
        count = min(rng.randint(1, len(self.sometimes)) for _ in range(2))
        return self.always + tuple(sorted(rng.sample(self.sometimes, count)))
