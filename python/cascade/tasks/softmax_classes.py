"""The classes of a class-factored softmax: by frequency, or learned from the text.

A network first predicts the next word's class, so a good class holds words that follow the same
words. Learning them is k-means in which a word is its counts of preceding words, and its distance
from a class is how badly that class's counts predict them.
"""

import math

import numpy as np
from numpy.typing import NDArray

from cascade.data.ragged import chunks

_ROUNDS = 16
_CONTEXTS = 10_000  # preceding words that are told apart
_SMOOTHING = 1000  # tokens' worth of the whole text's counts, in each class
_CROWDING = 0.0005  # nats a token for each word of its class, since each takes time
_MOST_HELD = 1 << 22  # scores


def ends_by_frequency(size: int, classes: int) -> list[int]:
    """Where each class ends, in a vocabulary with the most frequent word first.

    Under Zipf's law these classes hold equal sums of the square roots of frequencies, which makes
    the class of an average token small.
    """
    classes = min(classes, size)
    return sorted({-(-size * c * c // classes**2) for c in range(1, classes + 1)})


def learned_classes(tokens: NDArray[np.int32], size: int) -> NDArray[np.intp]:
    """Each word's class, from running text whose ids put the most frequent word first."""
    from scipy import sparse

    count, contexts = math.isqrt(size), min(size, _CONTEXTS)
    follows = sparse.csr_array((size, contexts), dtype=np.int64)
    for chunk in chunks(len(tokens) - 1):
        pairs = tokens[1:][chunk], np.minimum(tokens[chunk], contexts - 1)
        ones = np.ones(len(pairs[0]), np.int64)
        follows = follows + sparse.csr_array((ones, pairs), follows.shape)
    word, context, times = sparse.find(follows)
    frequency, words = np.bincount(word, times, size), np.arange(size)
    prior = _SMOOTHING * (follows.sum(axis=0) + 1) / (len(tokens) + contexts)

    classes = words % count  # the commonest words keep these, so that no class is empty
    for turn in range(_ROUNDS):
        joint = np.bincount(context * count + classes[word], times, contexts * count)
        joint = joint.reshape(contexts, count)
        totals, sizes = joint.sum(axis=0), np.bincount(classes)
        fits = _rounded(np.log((joint + prior[:, None]) / (totals + _SMOOTHING)))
        # A word's own counts would keep it where it is, so they are left out of its class.
        own = (joint[context, classes[word]] - times + prior[context]) / (
            totals[classes[word]] - frequency[word] + _SMOOTHING
        )
        staying = np.bincount(word, times * _rounded(np.log(own)), size)
        # Half of the words move at a time, or pairs of them would change places for ever.
        movers = words[count + turn % 2 :: 2]
        for chunk in chunks(len(movers), _MOST_HELD // count):
            some = movers[chunk]
            scores = np.asarray(follows[some] @ fits)
            scores[np.arange(len(some)), classes[some]] = staying[some]
            scores -= _CROWDING * (frequency[some, None] * sizes + totals)
            classes[some] = scores.argmax(axis=1)
    return classes


def _rounded(logs: NDArray[np.float64]) -> NDArray[np.float64]:
    """So that sums are exact, and a library's last bit cannot change a class."""
    return np.round(logs * 1024) / 1024
