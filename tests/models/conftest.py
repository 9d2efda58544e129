import numpy as np
import pytest

import cascade


@pytest.fixture(params=cascade.info()["available_isas"], scope="module")
def isa(request):
    """Runs the test on every instruction set that this machine has."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CASCADE_ISA", request.param)
        assert cascade.info()["isa"] == request.param
        yield request.param


@pytest.fixture(scope="session")
def sentences():
    """Noun verb noun, with a relative clause now and then."""
    random = np.random.default_rng(0)
    nouns, verbs = ["dogs", "cats", "boys", "girls"], ["chase", "see", "love"]
    made = []
    for _ in range(200):
        words = [random.choice(nouns), random.choice(verbs), random.choice(nouns)]
        if random.random() < 0.3:
            words += ["who", random.choice(verbs), random.choice(nouns)]
        made.append(" ".join(words))
    return cascade.Corpus(made)


@pytest.fixture(scope="session")
def same_bits():
    def check(a, b):
        pairs = [(a.weights, b.weights)]
        for name in a.stages if isinstance(a, cascade.Cascade) else []:
            x, y = a.stage(name), b.stage(name)
            pairs += [(x.weights, y.weights), (x.associator_weights, y.associator_weights)]
            pairs += [({"prototypes": x.prototypes}, {"prototypes": y.prototypes})]
        for first, second in pairs:
            assert first.keys() == second.keys()
            for key in first:
                np.testing.assert_array_equal(first[key], second[key], err_msg=key)
        assert a.history.equals(b.history)

    return check
