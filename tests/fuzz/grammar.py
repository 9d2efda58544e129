"""Fuzz the grammar reader. Needs `pip install atheris`.

    mkdir corpus && cp python/cascade/grammar/builtin/* corpus
    python tests/fuzz/grammar.py corpus -max_total_time=600 -max_len=400 -timeout=60

Any text must give a CascadeError, or a grammar that writes itself back without loss, samples,
and gives its own sample distributions that sum to one.
"""

import sys
import warnings

import atheris
import numpy as np

from cascade.errors import CascadeError, CascadeWarning

with atheris.instrument_imports(include=["cascade.grammar"]):
    from cascade.grammar import Grammar

# The high bytes stand for pieces of the notation, which random bytes would seldom spell.
PIECES = [
    *(" -> ", "→", " | ", "\n| ", "\\\n", "\nS -> ", "\nA -> ", "\nB -> ", " S ", " A ", " B "),
    *(" 'a' ", " b ", " '' ", " [0.5] ", " [0] ", " [1e-300] ", " [1/3] ", " [0,1] ", " [9] "),
    *("\n%start ", "\n%boundary ", "none", "</s>", "<unk>", "\n1\tS\t", "\n2\tA\t", "ROOT", "^"),
    *"‘’‚“”„\ufeff\u00a0\u200b\u0301\u2028\u0085é–ε٣",
]


def check(data):
    text = "".join(chr(b) if b < 128 else PIECES[b % len(PIECES)] for b in data)
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        warnings.simplefilter("ignore", CascadeWarning)
        try:
            grammar = Grammar.parse(text)
        except CascadeError:
            return
        assert Grammar.parse(str(grammar)) == grammar, text
        try:
            sample = grammar.sample(2, seed=0, min_length=1, max_length=8)
            table = grammar.surprisal(sample)
        except CascadeError:
            return
        assert np.isfinite(table["surprisal"]).all(), text
        assert abs(sum(grammar.next_word(sample[0][:-1]).values()) - 1) < 1e-3, text


if __name__ == "__main__":
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
