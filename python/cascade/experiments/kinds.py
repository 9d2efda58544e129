"""The kinds of model that an experiment can train."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from functools import partial, reduce
from operator import add
from typing import Any

from cascade.arguments import only_known, whole
from cascade.data import BOUNDARY, Corpus, LabeledStrings, Pairs, Patterns, Tokenizer, Vocabulary
from cascade.data.spelling import Spelling
from cascade.data.vocabulary import given_vocabulary
from cascade.engine.design import LARGE_VOCABULARY
from cascade.engine.options import DEFAULTS, MODEL
from cascade.errors import CascadeError
from cascade.experiments.sources import DataSet, Sets
from cascade.models.cascades import Cascade
from cascade.models.classifier import Classifier
from cascade.models.network import Network
from cascade.models.ngram import NGram
from cascade.models.predictor import Predictor
from cascade.models.transducer import Transducer
from cascade.tasks.classification import Classification
from cascade.tasks.vectors import network_arguments


@dataclass(frozen=True)
class Kind:
    """A row of `KINDS`.

    Attributes:
        build: Makes an untrained model from the keys of [model] and the data.
        arguments: The keys that [model] may have.
        seeded: Whether it is trained as a Population. If not, it runs once for each data seed,
            and its `fit` takes the data alone.
        data: What it trains on. A tuple is all of `fit`'s arguments.
    """

    build: Callable[[dict[str, Any], Sets], Any]
    arguments: list[str]
    seeded: bool = True
    data: type | tuple[type, ...] = Corpus
    data_in_words: str = "sentences"

    def check(self, name: str, sets: Sets) -> None:
        for each in sets.trains:
            if not isinstance(each.data, self.data):
                raise CascadeError(
                    f"found {type(each.data).__name__} to train a {name.title()}; "
                    f"expected {self.data_in_words}. A file's key format says what it holds"
                )


def _arguments(*classes: type) -> list[str]:
    """The named arguments of these classes, apart from the seed."""
    found = [p for each in classes for p in inspect.signature(each).parameters.values()]
    return list({p.name: 0 for p in found if p.kind is not p.VAR_KEYWORD and p.name != "seed"})


def add_stage(model: Any, stage: Mapping[str, Any], train: DataSet) -> None:
    """`classes = "grammar"` stands for the word classes of the training set's grammar."""
    if not hasattr(model, "add_stage"):
        raise CascadeError('only a cascade has stages; expected [model] kind = "cascade"')
    if isinstance(classes := stage.get("classes"), str):
        if classes != "grammar" or train.grammar is None:
            raise CascadeError(
                f"classes is {classes!r}; expected a table from word to class or, with data "
                'from a grammar, "grammar"',
                culprit="classes",
            )
        stage = {**stage, "classes": train.grammar.word_classes}
    model.add_stage(**stage)


def _word_model(kind: type, arguments: dict[str, Any], sets: Sets) -> Any:
    trains = sets.trains
    tokenizer = _tokenizer(arguments.get("tokenizer"))
    first = trains[0].grammar
    arguments = {
        "boundary": BOUNDARY if first is None else first.boundary,
        **arguments,
        "tokenizer": tokenizer,
    }
    most, least = arguments.pop("max_vocabulary", None), arguments.pop("min_count", 1)
    unknown = MODEL["unknown"].checked(arguments.pop("unknown", False))
    if arguments.get("vocabulary") is not None:
        vocabulary = Vocabulary(arguments["vocabulary"])
    elif most is None and least == 1 and all(train.grammar for train in trains):
        # The same units for every data seed, and one for each word that only a test set has.
        everything = [*trains, *sets.valid.values(), *sets.test.values()]
        grammars = [each.grammar for each in everything if each and each.grammar]
        words = [w for grammar in grammars for w in grammar.vocabulary]
        split = (x for w in words for x in ([w] if w == arguments["boundary"] else tokenizer(w)))
        vocabulary = Vocabulary(dict.fromkeys(split))
    else:
        vocabulary = Vocabulary.of(
            Spelling(tokenizer, None, (arguments["boundary"],)).apply(
                reduce(add, (train.data for train in trains))
            ),
            boundary=arguments["boundary"],
            max_size=None if most is None else whole("max_vocabulary", most),
            min_count=whole("min_count", least),
            unknown=unknown,
        )
    known = given_vocabulary(vocabulary, arguments["boundary"], unknown=unknown)
    is_usual = not arguments.keys() & {"vocabulary", "softmax_classes", "output", "loss"}
    if kind is not NGram and is_usual and len(vocabulary) > LARGE_VOCABULARY:
        arguments["softmax_classes"] = "learned"  # as it is where the model finds the words itself
    return kind(**{**arguments, "vocabulary": known})


def _tokenizer(given: object) -> Tokenizer:
    if given is None:
        return Tokenizer()
    if not isinstance(given, Mapping) or not all(isinstance(v, bool) for v in given.values()):
        raise CascadeError(
            f"tokenizer is {given!r:.60}; expected, say, {{lowercase = true}}", culprit="tokenizer"
        )
    only_known("key", given, [each.name for each in fields(Tokenizer)])
    return Tokenizer(**given)


def _transducer(arguments: dict[str, Any], sets: Sets) -> Transducer:
    arguments = {**arguments, "tokenizer": _tokenizer(arguments.get("tokenizer"))}
    return Transducer(**{"vocabulary": reduce(add, (t.data for t in sets.trains)), **arguments})


def _classifier(arguments: dict[str, Any], sets: Sets) -> Classifier:
    task = Classification(tokenizer=_tokenizer(arguments.get("tokenizer")))
    if arguments.get("vocabulary") is None:
        task = task.with_symbols_of([train.data for train in sets.trains])
        arguments = {**arguments, "vocabulary": task.known}
    return Classifier(**{**arguments, "tokenizer": task.tokenizer})


def _network(arguments: dict[str, Any], sets: Sets) -> Network:
    every = [*sets.trains, *sets.valid.values(), *sets.test.values()]
    patterns = [each.data for each in every if each and isinstance(each.data, Patterns)]
    if "architecture" in arguments and "hidden" in arguments:
        raise CascadeError("found both architecture and hidden; expected one of them")
    if "architecture" not in arguments and not patterns:
        raise CascadeError('a network needs the key architecture, such as "2/4R/1"')
    arguments = (
        dict(arguments) if "architecture" in arguments else network_arguments(patterns, arguments)
    )
    gate = arguments.pop("gate", DEFAULTS["gate"])
    network = Network(**arguments)
    network.set_gate(gate)
    return network


KINDS = {
    "cascade": Kind(partial(_word_model, Cascade), _arguments(Cascade, Predictor)),
    "classifier": Kind(
        _classifier,
        _arguments(Classifier),
        data=LabeledStrings,
        data_in_words="labeled strings",
    ),
    "network": Kind(
        _network,
        [*_arguments(Network), "hidden", "gate"],
        data=(Patterns, tuple),
        data_in_words="patterns, or a tuple (inputs, targets)",
    ),
    "ngram": Kind(
        partial(_word_model, NGram),
        [*_arguments(NGram), "max_vocabulary", "min_count", "unknown"],
        seeded=False,
    ),
    "predictor": Kind(partial(_word_model, Predictor), _arguments(Predictor)),
    "transducer": Kind(
        _transducer,
        _arguments(Transducer),
        data=Pairs,
        data_in_words="pairs",
    ),
}
