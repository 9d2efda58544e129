"""Users' data: corpora, vocabularies, pairs and stimuli, with their readers and writers."""

from cascade.data.corpus import Corpus, Sources, Strings, Text, as_corpus
from cascade.data.formats import read_data
from cascade.data.labeled import LabeledStrings
from cascade.data.minimal_pairs import MinimalPairs
from cascade.data.pairs import Pairs
from cascade.data.patterns import Patterns
from cascade.data.stimuli import StimulusFile, Suites
from cascade.data.tokenizer import Tokenizer
from cascade.data.vocabulary import BOUNDARY, UNKNOWN, Encoded, Vocabulary, encode, with_boundary

__all__ = [
    "BOUNDARY",
    "UNKNOWN",
    "Corpus",
    "Encoded",
    "LabeledStrings",
    "MinimalPairs",
    "Pairs",
    "Patterns",
    "Sources",
    "StimulusFile",
    "Strings",
    "Suites",
    "Text",
    "Tokenizer",
    "Vocabulary",
    "as_corpus",
    "encode",
    "read_data",
    "with_boundary",
]
