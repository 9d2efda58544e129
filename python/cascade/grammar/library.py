"""The built-in grammars."""

from collections.abc import Mapping
from numbers import Integral, Real
from pathlib import Path

from cascade.errors import CascadeError
from cascade.limits import MAX_NONTERMINALS, MAX_RULES, require_at_most

BUILT_IN = {path.stem: path for path in sorted(Path(__file__).with_name("builtin").glob("*.pcfg"))}


def dcel_text(variants: int, levels: Mapping[int, float]) -> str:
    """The notation for l words of class a and then l of class b, with a weight for each l."""
    if not isinstance(levels, Mapping) or not levels:
        raise CascadeError(f"found levels={levels!r:.60}; expected a weight for each level")
    for number in (variants, *levels):
        if not isinstance(number, Integral) or number < 1:
            raise CascadeError(f"found {number!r} as variants or a level; expected 1 or more")
    if not all(isinstance(weight, Real) for weight in levels.values()):
        raise CascadeError(f"found levels={levels!r:.60}; expected numbers as weights")
    require_at_most(2 * variants, MAX_RULES, "rules")
    require_at_most(max(levels) + 3, MAX_NONTERMINALS, "nonterminals")
    lines = ["%boundary none"]
    lines += [f"S -> L{level} [{float(weight)!r}]" for level, weight in levels.items()]
    lines += ["L1 -> a b", *(f"L{n + 1} -> a L{n} b" for n in range(1, max(levels)))]
    lines += [f"{kind} -> '{kind}{n + 1}'" for kind in "ab" for n in range(variants)]
    return "\n".join(lines)
