"""Fits that go on, stop, resume, validate and fail."""

import io
import os
import pickle
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import cascade
from cascade.engine import fitting


def values(model, metric, part="primary"):
    return model.history.query("metric == @metric and part == @part").value.to_numpy()


def test_two_fits_at_a_constant_rate_are_one(sentences, same_bits):
    def model():
        return cascade.Cascade("4R/5R", clusters=3, delay=1)

    options = {"schedule": "constant", "valid": sentences[:20], "learning_rate": 0.05}
    twice = model().fit(sentences, epochs=2, **options).fit(sentences, epochs=3, **options)
    same_bits(twice, model().fit(sentences, epochs=5, **options))
    assert twice.epochs == 5


def test_a_curriculum_can_bring_new_words():
    model = cascade.Predictor("8R", vocabulary=["a", "b", "c"])
    model.fit(["a b"] * 50, epochs=30, learning_rate=0.05)
    assert model.next_word("a")["b"] > 0.9
    assert model.fit(["a c"] * 50, epochs=30, learning_rate=0.05).next_word("a")["c"] > 0.9


def test_the_shuffle_seed_sets_the_order(sentences):
    fits = [
        cascade.Predictor("4R").fit(sentences, epochs=1, shuffle_seed=s) for s in (0, 0, 1, None)
    ]
    assert len({fit.weights["0.bias"].tobytes() for fit in fits}) == 3


@contextmanager
def ctrl_c_once_training(monkeypatch, after=1):
    """Sends a real SIGINT at the first report of `after` steps."""

    @contextmanager
    def bar(steps, wanted):
        yield lambda done, loss: done >= after and signal.raise_signal(signal.SIGINT)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(fitting, "progress_bar", bar)
        yield


@pytest.mark.parametrize("seeds", [None, 19])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"carry_context": True, "batch_size": 3, "update_every": 4, "window": 6},
        {"update_every": 2, "optimizer": "sgd", "momentum": 0.5, "batch_size": 4},
    ],
    ids=["batches", "streams", "mid-sentence"],
)
def test_an_interrupted_fit_resumes_from_a_file_with_the_same_bits(
    sentences, same_bits, monkeypatch, options, seeds
):
    def model():
        one = cascade.Cascade("6R/5R", clusters=[2, 3], delay=0.01)
        return one if seeds is None else cascade.Population(one, seeds)

    text = sentences[np.arange(60_000 if seeds is None else 20_000) % 200]
    run = {"valid": sentences[:10], "threads": 1}
    stopped = model()
    with ctrl_c_once_training(monkeypatch):
        stopped.fit(text, epochs=2, valid_every=500, **run, **options)
    assert np.isfinite(stopped.surprisal(sentences).surprisal).all()
    resumed = pickle.loads(pickle.dumps(stopped)).resume(text, **run)
    whole = model().fit(text, epochs=2, valid_every=500, **run, **options)
    for a, b in [(resumed, whole)] if seeds is None else [(resumed[i], whole[i]) for i in (0, -1)]:
        same_bits(a, b)


@pytest.mark.parametrize("valid_every", [None, 1])
def test_a_fit_interrupted_while_it_validates_resumes_with_the_same_bits(
    sentences, same_bits, monkeypatch, valid_every
):
    valid = sentences[np.arange(40_000) % 200]
    options = {
        "epochs": 2,
        "valid": valid,
        "valid_every": valid_every,
        "keep": [1],
        "batch_size": 32,
    }
    stopped, whole = (cascade.Cascade(clusters=2, delay=0) for _ in range(2))
    with ctrl_c_once_training(monkeypatch, after=0):
        stopped.fit(sentences[:40], **options)
    same_bits(stopped.resume(sentences[:40], valid=valid), whole.fit(sentences[:40], **options))
    same_bits(stopped.at(1), whole.at(1))


def test_ctrl_c_stops_a_fit_that_would_never_end(sentences, monkeypatch):
    model = cascade.Predictor("4R")
    with ctrl_c_once_training(monkeypatch):
        model.fit(sentences[np.arange(50_000) % 200], epochs=10**7)
    assert model.perplexity(sentences) < len(model.vocabulary)
    with pytest.raises(cascade.CascadeError, match="not the data"):
        model.resume(sentences)


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
def test_prediction_uses_each_parts_best_snapshot(sentences, kernels):
    train, valid = sentences[:12], sentences[100:]
    model = cascade.Cascade(
        "8/12R", clusters=4, delay=1, kernels=kernels, vocabulary=sentences.words
    )
    model.fit(train, epochs=80, learning_rate=0.05, schedule="constant", valid=valid, keep=[80])
    for name in ("primary", "4"):
        losses = values(model, "valid_loss", name)
        assert losses.argmin() < len(losses) - 1
        assert np.log(model.part(name).perplexity(valid)) == pytest.approx(losses.min(), rel=1e-5)
        assert np.log(model.at(80).part(name).perplexity(valid)) == pytest.approx(
            losses[-1], rel=1e-5
        )


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
@pytest.mark.parametrize("select", ["loss", "errors", "run"])
def test_validation_after_every_update_finds_the_best_weights(kernels, select):
    random = np.random.default_rng(1)
    inputs = random.integers(0, 3, (12, 4))
    targets = np.where(random.random((12, 4)) < 0.5, -1, np.roll(inputs, 1, axis=1))
    targets[:, 0] = -1
    options = {"optimizer": "sgd", "learning_rate": 0.7, "batch_size": 1, "shuffle_seed": None}

    def score(net):
        wrong = [
            ((net.forward(u).argmax(axis=1) != t) & (t >= 0)).sum()
            for u, t in zip(inputs, targets, strict=True)
        ]
        loss = sum(net.gradients(u, t)[0] for u, t in zip(inputs, targets, strict=True))
        return {"loss": loss, "errors": sum(wrong), "run": -np.flatnonzero([*wrong, 1])[0]}[select]

    stepped, scores = cascade.Network("3/3R/3", kernels=kernels), []
    for i in [*range(12)] * 2:
        scores.append(
            score(stepped.fit(inputs[i : i + 1], targets[i : i + 1], epochs=1, **options))
        )
    net = cascade.Network("3/3R/3", kernels=kernels)
    net.fit(
        inputs, targets, epochs=2, valid=(inputs, targets), valid_every=1, select=select, **options
    )
    assert len(set(scores)) > 1
    assert score(net) == min(scores)
    if select != "loss":
        assert values(net, f"valid_{select}")[-1] == abs(scores[-1])


def test_marks_and_classes_decide_what_counts_as_an_error(sentences):
    valid = sentences[:30]
    kinds = dict.fromkeys(["dogs", "cats", "boys", "girls"], "N") | dict.fromkeys(
        ["chase", "see", "love"], "V"
    )
    marks = [[i < 3 for i in range(len(words) + 1)] for words in valid]

    def errors(**options):
        model = cascade.Predictor("8R").fit(sentences, learning_rate=0.03, valid=valid, **options)
        return values(model, "valid_errors")[-1]

    assert (
        errors() > errors(valid_marks=marks) > errors(valid_marks=marks, valid_classes=kinds) == 0
    )


def test_a_callbacks_scores_join_the_history(sentences):
    model = cascade.Predictor("4R")
    model.fit(sentences, epochs=3, callback=lambda m: {"perplexity": m.perplexity(sentences)})
    assert len(values(model, "perplexity")) == 3
    assert values(pickle.loads(pickle.dumps(model)), "perplexity")[-1] == model.perplexity(
        sentences
    )


def test_divergence_names_the_epoch_and_leaves_finite_weights(sentences):
    model = cascade.Predictor("20R", activation="relu").fit(sentences, epochs=2)
    before = model.perplexity(sentences)
    with pytest.raises(cascade.DivergedError, match=r"epoch 3.*smaller learning_rate"):
        model.fit(sentences, optimizer="sgd", learning_rate=50.0, clip=None)
    assert model.perplexity(sentences) == before
    model.fit(sentences, epochs=5, optimizer=None, learning_rate=None, clip=5)
    assert model.perplexity(sentences) < before


def test_the_bar_shows_the_loss_and_the_time_left_only_on_a_terminal(sentences, monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr("cascade.engine.progress._DELAY", 0)
    for stream in (Terminal(), io.StringIO()):
        monkeypatch.setattr(sys, "stderr", stream)
        cascade.Predictor("4R").fit(sentences, epochs=1, batch_size=32, learning_rate=0.003)
        shown = stream.getvalue()
        assert ("100%" in shown and "left, loss 2." in shown) if stream.isatty() else shown == ""


def test_python_runs_on_while_the_core_trains(sentences, monkeypatch):
    """The other thread can only send its signal if the endless fit has let go of the GIL."""
    model = cascade.Predictor("4R", vocabulary=sentences.words)

    def interrupt():
        while not model.networks.in_epoch:
            pass
        signal.raise_signal(signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(sentences[np.arange(50_000) % 200], epochs=10**7)


def test_threads_that_share_a_model_take_turns(sentences, same_bits):
    shared, alone = cascade.Cascade(clusters=2), cascade.Cascade(clusters=2)

    def work(_):
        shared.fit(sentences, epochs=2)
        return pickle.loads(pickle.dumps(shared)).perplexity(sentences)

    with ThreadPoolExecutor(3) as pool:
        assert np.isfinite(list(pool.map(work, range(6)))).all()
    for _ in range(6):
        alone.fit(sentences, epochs=2)
    same_bits(shared, alone)


@pytest.mark.filterwarnings("ignore:.*fork.*")
@pytest.mark.posix
def test_a_child_forked_after_training_trains_on(sentences):
    many = cascade.Population(cascade.Predictor("4R"), 40).fit(sentences, epochs=1, threads=2)
    if (child := os.fork()) == 0:
        signal.alarm(60)
        try:
            os._exit(many.fit(sentences, epochs=2, threads=2).epochs)
        finally:
            os._exit(99)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 3


def test_denormals_survive_in_the_caller(sentences):
    cascade.Predictor("4R").fit(sentences, epochs=1).perplexity(sentences)
    assert (np.float32(1e-37) / np.float32(1000)).view(np.uint32) > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"epoch": 3}, "did you mean 'epochs'"),
        ({"epochs": 2.5}, "epochs is 2.5"),
        ({"optimizer": "rmsprop"}, "sgd, adam"),
        ({"learning_rate": -1}, "learning_rate is -1"),
        ({"learning_rate": float("nan")}, "learning_rate is nan"),
        ({"learning_rate": 1e300}, "learning_rate is 1e.300"),
        ({"momentum": 1}, "less than 1"),
        ({"clip": 0}, "clip is 0"),
        ({"window": 10**6}, "1 to 10,000"),
        ({"batch_size": 0}, "batch_size is 0"),
        ({"select": "run"}, "select needs validation data"),
        ({"keep": [99]}, "cannot keep epoch 99"),
        ({"frozen": ["primary", 2]}, "nothing would learn"),
        ({"stages": {"7": {"clip": 1}}}, "the stage '7'"),
        ({"stages": {"batch_size": 1}}, "stage option 'batch_size'"),
        ({"valid": ["dogs purr"]}, "'purr'"),
        ({"valid": ["dogs"], "valid_marks": [[True]]}, "expected 2"),
    ],
)
def test_a_bad_option_is_named_and_trains_nothing(sentences, options, message):
    model = cascade.Cascade("3R", clusters=2)
    with pytest.raises(cascade.CascadeError, match=message):
        model.fit(sentences, **options)
    assert model.epochs == 0


def test_a_fit_interrupted_in_its_last_validation_resumes(sentences, same_bits, monkeypatch):
    valid = sentences[np.arange(100_000) % 200]
    stopped, whole = cascade.Predictor("100R"), cascade.Predictor("100R")
    with ctrl_c_once_training(monkeypatch, after=0):
        stopped.fit(sentences[:5], epochs=1, valid=valid)
    same_bits(
        stopped.resume(sentences[:5], valid=valid), whole.fit(sentences[:5], epochs=1, valid=valid)
    )
    with pytest.warns(cascade.CascadeWarning, match="no fit is unfinished"):
        stopped.resume(sentences[:5])


@pytest.mark.parametrize("change", [{"carry_context": True}, {"reset_every": 2}])
def test_a_snapshot_goes_when_the_context_is_treated_differently(sentences, change):
    model = cascade.Predictor("8R").fit(sentences, epochs=20, learning_rate=0.03, valid=sentences)
    model.fit(sentences, epochs=1, valid=sentences, **change)
    assert np.log(model.perplexity(sentences)) == pytest.approx(values(model, "valid_loss")[-1])


def test_a_refused_first_fit_fixes_no_vocabulary(sentences):
    model = cascade.Predictor("2R")
    with pytest.raises(cascade.CascadeError, match="cannot keep"):
        model.fit(["a b"], epochs=10, keep=[20])
    assert "dogs" in model.fit(sentences, batch_size=np.int8(100), frozen=None).vocabulary


@pytest.mark.parametrize(
    ("kind", "data"),
    [(cascade.Predictor, ["a b"]), (cascade.Transducer, cascade.Pairs([("a", "copy", "a")]))],
)
def test_a_fit_past_the_memory_is_refused_before_weights_are_drawn(kind, data, monkeypatch):
    monkeypatch.setattr("cascade.limits.available_memory", lambda: 20_000_000)
    monkeypatch.delattr("cascade._core.Members")
    with pytest.raises(cascade.CascadeError, match=r"training 1 model.* only 20 MB"):
        kind("1000R").fit(data)


@pytest.mark.parametrize("kernels", ["dense", "lanes"])
def test_lazy_inputs_move_only_in_the_updates_that_see_them(kernels):
    def trained(inputs, **options):
        network = cascade.Network("3/4R/2", kernels=kernels)
        rule = {"schedule": "constant", "weight_decay": 0.1, "clip": 0.1, "shuffle_seed": None}
        network.fit(inputs, [[1, 0]] * len(inputs), epochs=1, batch_size=1, **rule, **options)
        return network.weights["0.weight"]

    once, twice = [[0, 1]], [[0, 1], [1, 1]]
    lazy = trained(twice, lazy_inputs=True)
    assert np.array_equal(lazy[:, 2], cascade.Network("3/4R/2").weights["0.weight"][:, 2])
    np.testing.assert_allclose(lazy[:, 0], trained(once)[:, 0], atol=1e-7)
    np.testing.assert_allclose(lazy[:, 1], trained(twice)[:, 1], atol=1e-7)
    assert np.abs(lazy[:, 0] - trained(twice)[:, 0]).min() > 1e-4


def test_the_memory_of_gated_cells_is_counted(monkeypatch):
    monkeypatch.setattr("cascade.limits.available_memory", lambda: 20_000_000)
    ids = np.zeros((1, 20_000), int)
    assert cascade.Network("2/24R/2").fit(ids, ids, epochs=1, update_every=None).epochs == 1
    with pytest.raises(cascade.CascadeError, match="MB of memory"):
        cascade.Network("2/24LSTM/2").fit(ids, ids, epochs=1, update_every=None)
