"""What makes a set of rules a probability distribution over sentences."""

from cascade.errors import CascadeError
from cascade.grammar.equations import Equations
from cascade.grammar.rules import RuleSet, Symbol, ancestors, mistake, shortest_lengths
from cascade.grammar.writing import quote
from cascade.limits import MAX_SENTENCE_LENGTH


def checked(grammar: RuleSet) -> Equations:
    """The grammar's equations, or an error that names the line and the cause."""
    _require_writable(grammar)
    _require_productive(grammar)
    equations = Equations(grammar)
    if equations.silent[0]:
        raise grammar.mistake(grammar.start, f"{grammar.start} derives only the empty sentence")
    if equations.shortest[0] > MAX_SENTENCE_LENGTH:
        raise grammar.mistake(
            grammar.start, f"every sentence is past the limit of {MAX_SENTENCE_LENGTH:,} words"
        )
    if culprits := equations.explosive:
        ends = equations.termination_probability()
        raise grammar.mistake(
            culprits[0],
            f"the grammar may never terminate: a sentence ends with probability {ends:.6g}, "
            f"because the recursion through {listing(culprits)} grows faster than it stops. "
            "Give the recursive alternatives lower probabilities, such as [0.2]",
        )
    if grammar.boundary is None and not equations.shortest[0] and equations.empty[0] > 1 - 1e-9:
        raise grammar.mistake(
            grammar.start,
            f"{grammar.start} is almost always empty, so it needs a boundary",
        )
    _require_final_boundary(equations)
    return equations


def listing(names: list[str]) -> str:
    return ", ".join(names[:5]) + (", ..." if len(names) > 5 else "")


def _require_writable(grammar: RuleSet) -> None:
    lines = {word: rule.line for rule in grammar.rules for word in rule.words}
    if grammar.boundary is not None:
        lines.setdefault(grammar.boundary, 0)
    for word, line in lines.items():
        try:
            quote(word)
        except CascadeError as error:
            raise mistake(grammar.source, line, str(error)) from None


def _require_productive(grammar: RuleSet) -> None:
    possible = [rule for rule in grammar.rules if rule.probability > 0]
    productive = shortest_lengths(possible)
    needs = {
        rule.left: next(name for name in rule.nonterminals if name not in productive)
        for rule in possible
        if rule.left not in productive
    }
    if not needs:
        return
    # Follow the needs to the cycle that is the cause; the others only suffer from it.
    name, seen = next(iter(needs)), set()
    while name not in seen:
        seen.add(name)
        name = needs[name]
    raise grammar.mistake(
        name,
        f"{name} derives nothing: each of its alternatives needs a nonterminal that never ends, "
        f"such as {needs[name]}. Add an alternative that stops, or quote a symbol that is a word",
    )


def _require_final_boundary(equations: Equations) -> None:
    grammar = equations.grammar
    if grammar.boundary is None or grammar.boundary not in equations.words:
        return
    closing = ancestors(equations.rules, [Symbol(grammar.boundary, True)])
    for rule, (_, right, _) in zip(equations.rules, equations.numbered, strict=True):
        first = next((i for i, symbol in enumerate(rule.right) if symbol in closing), len(right))
        if any(symbol < 0 or not equations.silent[symbol] for symbol in right[first + 1 :]):
            raise mistake(
                grammar.source,
                rule.line,
                f"this rule of {rule.left} lets a word follow the boundary {grammar.boundary!r}, "
                "which can only end a sentence; name another with %boundary, or none",
            )
