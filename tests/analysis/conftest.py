import pytest

import cascade

GRAMMAR = """
S -> N V '.' | N V N '.'
N -> cats | dogs | '$x_1$'
V -> see | '<script>'
"""


@pytest.fixture(scope="session")
def text():
    return cascade.Grammar.parse(GRAMMAR).with_boundary(".").sample(200, seed=0)


@pytest.fixture(scope="session")
def word_classes():
    return cascade.Grammar.parse(GRAMMAR).word_classes


@pytest.fixture(scope="session")
def staged(text, word_classes):
    """A cascade with a k-means stage, one with the true classes, and one that lumps N with V."""
    model = cascade.Cascade("4/3R", clusters=3, boundary=".")
    model.add_stage(classes=word_classes, name="ideal", hidden="2R")
    model.add_stage(classes={word: word == "." for word in word_classes}, name="lumped")
    return model.fit(text, epochs=40, learning_rate=0.03, threads=1)


@pytest.fixture(scope="session")
def pairs():
    return cascade.Pairs([("a b", "rev", "b a"), ("b c a", "rev", "a c b"), ("c", "same", "c")])
