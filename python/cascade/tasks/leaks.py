"""Pickled n-gram models of release 0.1 name this class, so it stays here for them to open."""


class Opening:
    """`NGram` discards it."""
