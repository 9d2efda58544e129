import itertools
import pickle

import numpy as np
import pytest

import cascade
from cascade import CascadeError, Pairs, Population, Transducer, _core
from cascade.tasks import decoding

WIRINGS = [{}, {"hold_cue": True}, {"feedback": True}, {"hold_cue": True, "feedback": True}]
STRINGS = [s for n in (1, 2, 3, 4) for s in itertools.product("abc", repeat=n)]
PAIRS = Pairs([(s, cue, s[::step]) for s in STRINGS for cue, step in (("same", 1), ("back", -1))])


def trained(hidden="24R", epochs=4, **design):
    return Transducer(hidden, **design).fit(PAIRS, epochs=epochs, learning_rate=0.02, threads=1)


def twin_network(model):
    network = cascade.Network(model.architecture)
    network.set_weights(model.weights)
    return network


def step_after_cue(model, wiring, cue, previous):
    fed_back = len(model.vocabulary) + model.output_vocabulary.index(previous)
    return [
        model.vocabulary.index(cue) if wiring.get("hold_cue") else -1,
        fed_back if wiring.get("feedback") else -1,
    ]


def decode_by_hand(model, wiring, source, cue, limit):
    network, words, rows = twin_network(model), [], []
    inputs = [[model.vocabulary.index(word), -1] for word in [*source, cue]]
    while len(words) < limit and "</s>" not in words:
        rows.append(network.forward_all([inputs])[0][-1])
        words.append(model.output_vocabulary[rows[-1].argmax()])
        inputs.append(step_after_cue(model, wiring, cue, words[-1]))
    return words, np.array(rows)


@pytest.mark.parametrize("wiring", WIRINGS)
def test_an_update_is_the_summed_gradient_of_the_documented_steps(wiring):
    pairs = Pairs([("a b c", "back", "c b a"), ("b", "same", "b"), ("c a", "back", "a a c c b")])
    model = Transducer("7R", vocabulary=pairs, **wiring)
    network, expected = twin_network(model), dict(model.weights)
    for source, cue, target in pairs:
        inputs = [[model.vocabulary.index(word), -1] for word in [*source, cue]]
        inputs += [step_after_cue(model, wiring, cue, word) for word in target]
        targets = [-1] * len(source) + [*map(model.output_vocabulary.index, [*target, "</s>"])]
        for name, gradient in network.gradients(inputs, targets)[1].items():
            expected[name] = expected[name] - 0.1 * gradient
    model.fit(pairs, epochs=1, optimizer="sgd", clip=None)
    for name, values in model.weights.items():
        np.testing.assert_allclose(values, expected[name], atol=1e-6)


@pytest.mark.parametrize("wiring", WIRINGS)
def test_free_decoding_and_activations_match_one_step_at_a_time(wiring):
    model, some = trained("12R/10R", **wiring), PAIRS[::13]
    table = model.activations(some, max_length=7)
    for row, (output, (source, cue, _)) in enumerate(
        zip(model.transform(some, max_length=7), some, strict=True), 1
    ):
        words, rows = decode_by_hand(model, wiring, source, cue, 7)
        own = table[table["sentence"] == row]
        assert output.split() == [word for word in words if word != "</s>"]
        assert own.drop_duplicates("position")["output"].tolist() == words
        np.testing.assert_allclose(own["activation"], rows.ravel(), atol=1e-5)


def test_it_learns_a_rule_and_applies_it_to_unseen_strings():
    held = np.array([len(source) == 4 and i // 2 % 9 == 0 for i, (source, *_) in enumerate(PAIRS)])
    model = Transducer("48R").fit(PAIRS[~held], threads=1)
    assert cascade.transformation_accuracy(model, PAIRS[held])["exact"].item() >= 0.9
    assert model.transform("a b c", cue="back") == model.transform("a b c back") == "c b a"
    assert model.transform(["a b", "a b"], cue=["same", "back"]) == ["a b", "b a"]


def test_decoding_never_looks_at_targets():
    model = trained(feedback=True)
    other = Pairs([(source, cue, "no such words") for source, cue, _ in PAIRS])
    assert model.transform(other) == model.transform(PAIRS)


def test_a_network_that_never_ends_stops_at_the_limit():
    model = trained(epochs=0)
    model.set_weights({"1.bias": [100, 0, 0, 0]})
    assert model.transform("b same", max_length=3) == "a a a"
    assert [len(x.split()) for x in model.transform(["b", "b " * 9], cue="same")] == [10, 20]


def test_outputs_do_not_depend_on_how_sentences_are_grouped(monkeypatch):
    model = trained()
    together = model.transform(PAIRS)
    monkeypatch.setattr(decoding, "_STATES_AT_ONCE", 1)
    assert model.transform(PAIRS) == together


def test_given_terminators_stay_in_the_output_and_must_end_each_target():
    pairs = Pairs([("a", "say", "a ."), ("a", "ask", "a ?")])
    model = Transducer("8R", terminators=[".", "?"]).fit(pairs, learning_rate=0.02)
    assert model.transform(pairs) == ["a .", "a ?"]
    assert "</s>" not in model.output_vocabulary
    for target in ("a", "a . a ?"):
        with pytest.raises(CascadeError, match=r"sentence 1.*terminator \(\. \?\)"):
            model.fit([("a", "say", target)])


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
@pytest.mark.parametrize("wiring", [WIRINGS[0], WIRINGS[3]])
def test_a_member_of_a_population_is_the_model_of_its_seed(wiring, kernels, same_bits):
    many = Population(Transducer("10R", **wiring), [3, 5], kernels=kernels)
    many.fit(PAIRS, epochs=4, learning_rate=0.02, threads=1)
    alone = trained("10R", seed=5, kernels=kernels, **wiring)
    same_bits(many[1], alone)
    assert many.transform(PAIRS)[1] == alone.transform(PAIRS) != many.transform(PAIRS)[0]
    assert many.activations("a b back")["seed"].unique().tolist() == [3, 5]


def test_a_diverged_member_writes_nothing_and_scores_nan():
    many = Population(Transducer("6R", activation="relu"), 2)
    with pytest.warns(cascade.CascadeWarning, match="diverged"):
        many.fit(PAIRS, epochs=3, optimizer="sgd", learning_rate=1e30, clip=None)
    assert many.transform("a back") == ["", ""]
    assert many.activations("a back").empty
    assert cascade.transformation_accuracy(many, PAIRS)["exact"].isna().all()


@pytest.mark.parametrize("wiring", [WIRINGS[0], WIRINGS[3]])
def test_a_saved_model_transforms_and_trains_on_alike(wiring, tmp_path, same_bits):
    model = trained(tokenizer=cascade.Tokenizer(lowercase=True), **wiring)
    model.save(tmp_path / "m.cascade")
    loaded = cascade.load(tmp_path / "m.cascade")
    assert loaded.transform("A B back") == model.transform("a b back")
    assert (loaded.vocabulary, loaded.cues) == (model.vocabulary, ["back", "same"])
    same_bits(loaded.fit(PAIRS, epochs=1), model.fit(PAIRS, epochs=1))
    archive = _core.Archive.load(tmp_path / "m.cascade")
    assert archive.output_words[archive.boundary] == "</s>"
    assert pickle.loads(pickle.dumps(Transducer(**wiring))).fit(PAIRS, epochs=1).epochs == 1


def test_an_interrupted_fit_resumes_to_the_same_bits(same_bits):
    def interrupt(model):
        if model.epochs == 2:
            raise KeyboardInterrupt

    model = Transducer("24R")
    with pytest.raises(KeyboardInterrupt):
        model.fit(PAIRS, epochs=4, learning_rate=0.02, callback=interrupt)
    same_bits(model.resume(PAIRS), trained())


def test_a_later_phase_can_bring_words_and_cues_that_were_declared():
    model = Transducer("6R", vocabulary=["a", "b", "x", "y"]).fit([("a", "x", "a")], epochs=1)
    model.fit([("b", "y", "b")], epochs=1, valid=[("a", "x", "b")], valid_classes={"a": 0, "b": 0})
    assert model.cues == ["x", "y"]
    assert model.history["metric"].str.contains("valid").any()


def test_a_refused_fit_does_not_fix_the_vocabulary():
    model = Transducer("6R")
    with pytest.raises(CascadeError, match="'z'"):
        model.fit([("q", "x", "q")], valid=[("z", "x", "q")])
    assert model.fit(PAIRS, epochs=0).cues == ["back", "same"]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda m: m.transform("a b c"), "the cue 'c'; expected one of back, same"),
        (lambda m: m.transform("a d back"), "'d' is not in the vocabulary"),
        (lambda m: m.transform("back"), "a source and then its cue"),
        (lambda m: m.transform(["a", "b"], cue=["back"]), "1 cues for 2 sources"),
        (lambda m: m.transform("a back", max_length=0), "max_length"),
        (lambda m: m.transform(""), "empty"),
        (lambda m: m.fit([]), "no pairs"),
        (lambda m: m.fit(["a b c"]), r"expected \(source, cue, target\)"),
        (lambda m: m.fit(PAIRS, carry_context=True), "starts afresh"),
        (lambda m: m.fit(PAIRS, epoch=3), "epochs"),
        (lambda m: m.fit(PAIRS, optimizer=1), "optimizer"),
        (lambda _: Transducer("100"), "mark one with R"),
        (lambda _: Transducer(feedback="no"), "True or False"),
        (lambda _: Transducer(terminators=[]), "empty"),
        (lambda _: Transducer().transform("a back"), "no words yet"),
    ],
)
def test_a_mistake_is_named(mistake, message):
    with pytest.raises(CascadeError, match=message):
        mistake(trained("4R", epochs=0))
