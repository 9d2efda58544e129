import itertools
import math
import random
import warnings

import numpy as np
import pytest

from cascade import CascadeError, CascadeWarning, Grammar


class RandomGrammar:
    """Rules over S, A, B and a, b, c, with a slow yardstick that shares no code with Grammar."""

    def __init__(self, seed):
        rng = random.Random(seed)
        while True:
            self.rules = []
            for left in "SAB":
                rights = ["".join(rng.choices("SABab", k=rng.randint(0, 3))) for _ in range(3)]
                rights += rng.sample("abc", rng.randint(1, 2))
                weights = [rng.uniform(0.2, 1) for _ in rights]
                self.rules += [
                    (left, r, w / sum(weights)) for r, w in zip(rights, weights, strict=True)
                ]
            text = "\n".join(f"{left} -> {' '.join(r)} [{p!r}]" for left, r, p in self.rules)
            with warnings.catch_warnings():
                warnings.simplefilter("error", CascadeWarning)
                try:
                    self.grammar = Grammar.parse(text)
                    return
                except (CascadeError, CascadeWarning) as error:
                    assert "may never terminate" in str(error) or "unreachable" in str(error)

    def total(self, words):
        """The sum over all parses: iterate the inside equations, a matrix of spans a symbol."""
        size = len(words) + 1
        inside = {s: np.diag([float(w == s) for w in words], 1) for s in "abc"}
        inside |= {s: np.zeros((size, size)) for s in "SAB"}
        for _ in range(5000):
            new = {s: np.zeros((size, size)) for s in "SAB"}
            for left, right, p in self.rules:
                spans = np.eye(size)
                for symbol in right:
                    spans = spans @ inside[symbol]
                new[left] += p * spans
            if all((new[s] - inside[s] <= 1e-14 * new[s]).all() for s in "SAB"):
                return new["S"][0, -1]
            inside |= new
        raise AssertionError("the inside equations did not converge")

    def strings(self, longest):
        words = [word for word in "abc" if word in self.grammar.vocabulary]
        return [list(s) for n in range(longest + 1) for s in itertools.product(words, repeat=n)]


@pytest.fixture
def random_grammar():
    return RandomGrammar


@pytest.fixture
def probability():
    """A sentence's probability as the product of its words'."""
    return lambda grammar, sentence: 2 ** -math.fsum(grammar.surprisal([sentence])["surprisal"])
