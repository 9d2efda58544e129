"""The beginning of a model's data, for pages that cannot hold all of it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cascade.data import Corpus, LabeledStrings, Pairs, Patterns
from cascade.data.formats import Loadable
from cascade.data.ragged import offsets_of
from cascade.errors import CascadeError
from cascade.models.model import Model


def beginning(
    model: Model, data: Any, steps: int, sequences: int | None = None
) -> tuple[Any, NDArray[np.int64], int]:
    """The leading sequences that fit in so many steps, their lengths, and how many there were.

    There is always one, and it is cut only if it is text.
    """
    if isinstance(data, Loadable) and not isinstance(data, (Corpus, model.task.data_type)):
        raise CascadeError(
            f"found {type(data).__name__}, which a {type(model).__name__} does not read"
        )
    data = model.task.read_shown(data)
    if isinstance(data, Patterns | Corpus):
        lengths = np.diff(data.offsets)
    elif isinstance(data, Pairs | LabeledStrings):
        lengths = np.diff((data.sources if isinstance(data, Pairs) else data.strings).offsets)
    else:
        lengths = np.array([len(sequence) for sequence in data])
    if not len(lengths):
        raise CascadeError("the data is empty; expected at least one sequence")
    if isinstance(data, Corpus) and lengths[0] > steps:  # running text on one line
        return Corpus([data[0][:steps]]), np.array([steps]), len(lengths)
    count = max(1, int(np.searchsorted(offsets_of(lengths[:sequences]), steps, "right")) - 1)
    return data[:count], lengths[:count], len(lengths)
