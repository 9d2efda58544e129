"""How a data file is to be read: the options of every loader, command and experiment file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypedDict

from cascade.data.boundaries import without_markers
from cascade.errors import CascadeError

FORMATS = (
    *("text", "pairs", "blimp", "zorro", "labeled", "flare", "abbadingo"),
    *("syntaxgym", "lens", "mesh", "patterns"),
)


class ReadingOptions(TypedDict, total=False):
    """The fields of `Reading` that loaders pass on without naming them."""

    columns: str | Sequence[str] | None
    strip_markers: bool | None
    keep_empty: bool | None
    raw: bool
    group: str | Sequence[str] | None
    order: str | None
    restart: bool | None


@dataclass(frozen=True)
class Reading:
    """The options, checked once. A `TextFile` carries them to whichever reader needs one.

    Attributes:
        encoding: Of the text.
        format: One of `FORMATS`. By default the first lines decide.
        column: The column that holds the sentences.
        columns: A name for each column, as a list or with commas. `-` leaves one out.
        strip_markers: Drop markers such as `<s>` and `<eos>` from both ends of each sentence, or
            keep them as words. By default a model drops those that it has not learnt.
        keep_empty: Read a blank line, or an empty cell, as a sentence of no words, or skip it. By
            default it is skipped, unless a grammar could have written it.
        raw: Leave the `'` that guards a formula in a table's cell.
        group: Columns. Rows that agree in them are joined, as the words or regions of one text.
        order: The column by which a group's rows are sorted.
        restart: Cut each group, row or line into sentences, or leave it whole. By default a model
            scores it as its training text was cut.
    """

    encoding: str = "utf-8"
    format: str | None = None
    column: str | None = None
    columns: str | Sequence[str] | None = None
    strip_markers: bool | None = None
    keep_empty: bool | None = None
    raw: bool = False
    group: str | Sequence[str] | None = None
    order: str | None = None
    restart: bool | None = None

    def __post_init__(self) -> None:
        if self.format is not None and self.format not in FORMATS:
            raise CascadeError(
                f"found the format {self.format!r}; expected one of {', '.join(FORMATS)}"
            )
        if self.column is not None and self.format not in (None, "text", "labeled"):
            raise CascadeError(
                f"--column names a column of sentences, but the format is {self.format}"
            )
        if self.columns is not None and (not any(self.names) or self.format == "zorro"):
            raise CascadeError(
                f"found the columns {self.columns!r:.80}; expected names such as "
                "source,target,cue, for a format that has columns"
            )
        for name in ("strip_markers", "keep_empty", "raw"):
            if (value := getattr(self, name)) not in (True, False, None):
                raise CascadeError(f"{name} is {value!r:.60}; expected True or False")
        if not all(isinstance(name, str) for name in [*self.groups, self.order or ""]):
            raise CascadeError(
                f"found group={self.group!r:.60}, order={self.order!r:.60}; expected columns' names"
            )
        if self.joins and (self.column is None or self.format == "labeled"):
            raise CascadeError(
                "--group and --order join a table's words or regions into running text; "
                "name the column that holds them with --column"
            )

    @property
    def groups(self) -> list[str]:
        several = isinstance(self.group, Sequence) and not isinstance(self.group, str)
        return [] if self.group is None else list(self.group) if several else [self.group]  # type: ignore[list-item]

    @property
    def joins(self) -> bool:
        """Whether a row is a part of a sentence."""
        return bool(self.groups) or self.order is not None

    @property
    def names(self) -> tuple[str, ...]:
        """`columns` one by one, with "" for one that is left out."""
        given = self.columns.split(",") if isinstance(self.columns, str) else self.columns
        names = [str(name).strip() for name in given] if isinstance(given, Sequence) else []
        return tuple("" if name == "-" else name for name in names)

    def words(self, text: str) -> list[str]:
        """A line's or a cell's words."""
        return without_markers(text.split()) if self.strip_markers else text.split()
