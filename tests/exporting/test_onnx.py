import json

import numpy as np
import onnx
import onnxruntime
import pytest

import cascade
from cascade import CascadeError
from cascade.cli import main

FIT = {"epochs": 6, "learning_rate": 0.03, "progress": False}


def opened(path):
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    facts = session.get_modelmeta().custom_metadata_map
    return session, {name: json.loads(value) for name, value in facts.items()}


@pytest.fixture
def exported(tmp_path):
    def export(model, **options):
        cascade.export(model, tmp_path / "m.onnx", **options)
        return opened(tmp_path / "m.onnx")

    return export


def assert_close(found, expected):
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


@pytest.mark.parametrize("activation", ["logistic", "tanh", "relu"])
@pytest.mark.parametrize("output", ["softmax", "logistic", "linear"])
@pytest.mark.parametrize(
    "layers", ["5/4", "5/7R/4", "5/3/6R/2R/4", "5/1GRU/3LSTM/4", "5/7LSTM/2R/3GRU/4"]
)
def test_a_network_gives_the_same_outputs(exported, activation, output, layers):
    model = cascade.Network(layers, activation=activation, output=output, initial_context=0.3)
    random = np.random.default_rng(0)
    for ids_per_step, inputs in [
        (None, random.normal(size=(9, 3, 5)).astype(np.float32)),
        (1, random.integers(-1, 5, (9, 3))),
        (2, random.integers(-1, 5, (9, 3, 2))),
    ]:
        (found,) = exported(model, ids_per_step=ids_per_step)[0].run(None, {"inputs": inputs})
        assert found.dtype == np.float32
        assert_close(found, np.stack(model.forward_all(inputs.swapaxes(0, 1)), axis=1))


@pytest.mark.parametrize("options", [{}, {"softmax_classes": 3}, {"output": "logistic"}])
@pytest.mark.parametrize("part", ["predictor", None, "primary", "3", "kinds"])
def test_a_word_model_gives_the_same_probabilities(exported, sentences, options, part):
    if part == "predictor":
        model, part = cascade.Predictor("6/8R", **options), None
    else:
        model = cascade.Cascade("6R/8R", clusters=[3], **options)
        kinds = {word: word.endswith("s") for sentence in sentences for word in sentence}
        model.add_stage(classes=kinds, name="kinds").add_stage(2, delay=1000)
        model.set_gate({"primary": 3, "3": 2, "kinds": 1, "2": 1})
    model.fit(sentences, valid=sentences[:20], **FIT)
    session, facts = exported(model, part=part)
    words = ["dogs", "chase", "cats", "who", "see", "boys"]
    ids = [facts["boundary"], *map(facts["input_words"].index, words)]
    (found,) = session.run(None, {"inputs": np.array(ids)[:, None]})
    for step, row in enumerate(found[:, 0]):
        expected = model.part(part or "gate").next_word(words[:step])
        assert_close(row, [expected[word] for word in facts["output_words"]])


@pytest.mark.parametrize(("layers", "hidden"), [("5R", None), ("5LSTM/2GRU", "3GRU/4LSTM")])
def test_a_cascade_over_numbers_runs_in_pieces_from_its_state(exported, layers, hidden):
    inputs = np.random.default_rng(0).normal(size=(30, 12, 3)).astype(np.float32)
    model = cascade.Network(f"3/{layers}/3", activation="logistic", output="linear")
    model.add_stage(4, hidden=hidden)
    session, facts = exported(model.fit(inputs, inputs, **FIT), state=True)
    state, pieces = np.array([facts["initial_state"]] * 2, np.float32), []
    for piece in np.split(inputs[:2].swapaxes(0, 1), [1, 5]):
        outputs, state = session.run(None, {"inputs": piece, "state": state})
        pieces.append(outputs)
    assert_close(np.concatenate(pieces), np.stack([model.forward(x) for x in inputs[:2]], axis=1))


def test_the_state_of_gated_cells_is_laid_out_as_in_the_core(exported):
    model = cascade.Network("3/4LSTM/2R/3GRU/2", activation="logistic")
    session, facts = exported(model, ids_per_step=1, state=True)
    assert facts["initial_state"] == [0] * 8 + [0.5] * 2 + [0] * 3
    start = np.linspace(-1, 1, 13, dtype=np.float32)
    outputs, state = session.run(None, {"inputs": np.array([[2], [0]]), "state": start[None]})
    expected = model.forward([2, 0], state=start, return_state=True)
    assert_close(outputs[:, 0], expected[0])
    assert_close(state[0], expected[1])


@pytest.mark.parametrize("wired", [False, True])
def test_a_transducer_decodes_step_by_step(exported, wired):
    pairs = [(f"{a} {b}", "rev", f"{b} {a}") for a in "abc" for b in "abc"]
    model = cascade.Transducer("20R", hold_cue=wired, feedback=wired)
    model.fit(pairs, **{**FIT, "epochs": 100})
    session, facts = exported(model, state=True)
    state = np.array([facts["initial_state"]], np.float32)

    def step(*words):
        nonlocal state
        ids = [*map(facts["input_words"].index, words), -1, -1]
        inputs = np.array([[ids[:2] if wired else ids[0]]])
        outputs, state = session.run(None, {"inputs": inputs, "state": state})
        return outputs[0, 0]

    found = [step(word) for word in ["a", "c", "rev"]][-1:]
    for _ in range(2):
        word = facts["output_words"][found[-1].argmax()]
        found.append(step("rev", f"previous {word}") if wired else step())
    assert [facts["output_words"][row.argmax()] for row in found] == ["c", "a", "</s>"]
    assert_close(np.ravel(found), model.activations("a c", cue="rev").activation)


def test_the_command_exports_and_spares_the_model(tmp_path, capsys):
    model, path = cascade.Network("3/4R/2"), str(tmp_path / "m.cascade")
    model.save(path)
    with pytest.raises(SystemExit, match="0"):
        main(["export", path, "-o", str(tmp_path / "m.onnx"), "--ids-per-step", "1"])
    (found,) = opened(tmp_path / "m.onnx")[0].run(None, {"inputs": np.array([[2], [0]])})
    assert_close(found[:, 0], model.forward([2, 0]))
    with pytest.raises(SystemExit, match="1"):
        main(["export", path, "-o", path])
    assert "also an input" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (cascade.Population(cascade.Network("2/2"), seeds=2), {}, "member"),
        (cascade.Predictor(), {}, "no weights"),
        (cascade.Network("2/3/2"), {"state": True}, "no recurrent layer"),
        (cascade.Network("2/3/2").add_stage(2), {"part": 2}, "has not started"),
    ],
)
def test_what_cannot_be_exported_is_refused(model, options, cause, tmp_path):
    with pytest.raises(CascadeError, match=cause):
        cascade.export(model, tmp_path / "m.onnx", **options)
    assert list(tmp_path.iterdir()) == []


def test_the_size_limit_counts_all_that_the_file_would_hold(monkeypatch, tmp_path):
    """Ids reach a recurrent layer through an identity matrix as large as its weights."""
    model, path = cascade.Network("110/100R/2"), tmp_path / "m.onnx"
    monkeypatch.setattr("cascade.exporting.onnx_graph.LARGEST_FILE", 100_000)
    with pytest.raises(CascadeError, match="at most 2 GiB"):
        cascade.export(model, path, ids_per_step=1)
    assert not path.exists()
    cascade.export(model, path)
    assert 80_000 < path.stat().st_size < 100_000


def test_with_next_symbol_a_classifier_gives_its_labels_alone(exported):
    model = cascade.Classifier("4R", next_symbol=True)
    session, facts = exported(model.fit(cascade.sample_labeled("tomita-3", 60, seed=0), **FIT))
    ids = np.array([[facts["input_words"].index(symbol)] for symbol in ("1", "0", "</s>")])
    assert facts["output_words"] == ["0", "1"]
    assert_close(session.run(None, {"inputs": ids})[0][-1, 0], model.predict_proba("1 0"))
