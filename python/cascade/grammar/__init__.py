"""Probabilistic context-free grammars: one file gives the corpus and the exact answer."""

from cascade.grammar.grammar import Grammar
from cascade.grammar.library import BUILT_IN
from cascade.grammar.tree import Tree

__all__ = ["BUILT_IN", "Grammar", "Tree"]
