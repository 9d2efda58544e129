"""Users' data: corpora, vocabularies, pairs and stimuli, with their readers and writers."""

from cascade.data.corpus import Corpus, Text, as_corpus
from cascade.data.encoding import Encoded, encode, with_boundary
from cascade.data.tokenizer import Tokenizer
from cascade.data.vocabulary import BOUNDARY, UNKNOWN, Vocabulary

__all__ = [
    "BOUNDARY",
    "UNKNOWN",
    "Corpus",
    "Encoded",
    "Text",
    "Tokenizer",
    "Vocabulary",
    "as_corpus",
    "encode",
    "with_boundary",
]
