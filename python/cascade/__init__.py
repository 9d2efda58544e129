"""A laboratory for Simple Recurrent Networks.

The names below are the public interface. Each loads on first use, so that importing the
package does not pay for pandas or Matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cascade.analysis.automata.extraction import extract_automaton as extract_automaton
    from cascade.analysis.automata.machines import Automaton as Automaton
    from cascade.analysis.scores.acceptability import minimal_pair_accuracy as minimal_pair_accuracy
    from cascade.analysis.scores.divergence import divergence as divergence
    from cascade.analysis.scores.grammaticality import prediction_error as prediction_error
    from cascade.analysis.scores.metrics import class_accuracy as class_accuracy
    from cascade.analysis.scores.metrics import entropy as entropy
    from cascade.analysis.scores.patterns import score_patterns as score_patterns
    from cascade.analysis.scores.stimuli import score_stimuli as score_stimuli
    from cascade.analysis.scores.syntaxgym import syntaxgym_accuracy as syntaxgym_accuracy
    from cascade.analysis.scores.transformations import (
        transformation_accuracy as transformation_accuracy,
    )
    from cascade.data import Corpus as Corpus
    from cascade.data import LabeledStrings as LabeledStrings
    from cascade.data import MinimalPairs as MinimalPairs
    from cascade.data import Pairs as Pairs
    from cascade.data import Patterns as Patterns
    from cascade.data import Tokenizer as Tokenizer
    from cascade.data import Vocabulary as Vocabulary
    from cascade.engine import info as info
    from cascade.engine.each import Each as Each
    from cascade.errors import CascadeError as CascadeError
    from cascade.errors import CascadeWarning as CascadeWarning
    from cascade.errors import DivergedError as DivergedError
    from cascade.experiments.results import Results as Results
    from cascade.experiments.running import run as run
    from cascade.exporting.onnx_file import export as export
    from cascade.exporting.pytorch import from_torch as from_torch
    from cascade.exporting.pytorch import to_torch as to_torch
    from cascade.grammar import Grammar as Grammar
    from cascade.grammar import Tree as Tree
    from cascade.grammar.labeled import sample_labeled as sample_labeled
    from cascade.models.cascades import Cascade as Cascade
    from cascade.models.classifier import Classifier as Classifier
    from cascade.models.kmeans import KMeans as KMeans
    from cascade.models.loading import load as load
    from cascade.models.network import Network as Network
    from cascade.models.ngram import NGram as NGram
    from cascade.models.online import Learner as Learner
    from cascade.models.online import State as State
    from cascade.models.populations import Population as Population
    from cascade.models.predictor import Predictor as Predictor
    from cascade.models.transducer import Transducer as Transducer
    from cascade.papers.reproducing import copy_experiments as copy_experiments
    from cascade.papers.reproducing import reproduce as reproduce
    from cascade.prediction import LanguageModel as LanguageModel

_HOMES = {
    "Automaton": "analysis.automata.machines",
    "Cascade": "models.cascades",
    "CascadeError": "errors",
    "CascadeWarning": "errors",
    "Classifier": "models.classifier",
    "Corpus": "data",
    "DivergedError": "errors",
    "Each": "engine.each",
    "Grammar": "grammar",
    "KMeans": "models.kmeans",
    "LabeledStrings": "data",
    "LanguageModel": "prediction",
    "Learner": "models.online",
    "MinimalPairs": "data",
    "NGram": "models.ngram",
    "Network": "models.network",
    "Pairs": "data",
    "Patterns": "data",
    "Population": "models.populations",
    "Predictor": "models.predictor",
    "Results": "experiments.results",
    "State": "models.online",
    "Tokenizer": "data",
    "Transducer": "models.transducer",
    "Tree": "grammar",
    "Vocabulary": "data",
    "class_accuracy": "analysis.scores.metrics",
    "copy_experiments": "papers.reproducing",
    "divergence": "analysis.scores.divergence",
    "entropy": "analysis.scores.metrics",
    "export": "exporting.onnx_file",
    "extract_automaton": "analysis.automata.extraction",
    "from_torch": "exporting.pytorch",
    "info": "engine",
    "load": "models.loading",
    "minimal_pair_accuracy": "analysis.scores.acceptability",
    "prediction_error": "analysis.scores.grammaticality",
    "reproduce": "papers.reproducing",
    "run": "experiments.running",
    "sample_labeled": "grammar.labeled",
    "score_patterns": "analysis.scores.patterns",
    "score_stimuli": "analysis.scores.stimuli",
    "syntaxgym_accuracy": "analysis.scores.syntaxgym",
    "to_torch": "exporting.pytorch",
    "transformation_accuracy": "analysis.scores.transformations",
}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("analysis", "reference"):
            return import_module(f"cascade.{name}")
        if name == "__version__":
            return import_module("cascade.engine").version
        if name not in _HOMES:
            raise AttributeError(f"module 'cascade' has no attribute {name!r}")
        return getattr(import_module(f"cascade.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
