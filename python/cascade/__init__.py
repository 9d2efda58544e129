"""A laboratory for Simple Recurrent Networks.

The names below are the public interface. Each loads on first use, so that importing the
package does not pay for pandas or Matplotlib.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from cascade.data import Corpus as Corpus
    from cascade.data import Tokenizer as Tokenizer
    from cascade.data import Vocabulary as Vocabulary
    from cascade.errors import CascadeError as CascadeError
    from cascade.errors import CascadeWarning as CascadeWarning
    from cascade.errors import DivergedError as DivergedError
    from cascade.prediction import LanguageModel as LanguageModel

_HOMES = {
    "CascadeError": "errors",
    "CascadeWarning": "errors",
    "Corpus": "data",
    "DivergedError": "errors",
    "LanguageModel": "prediction",
    "Tokenizer": "data",
    "Vocabulary": "data",
}
__all__ = sorted(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'cascade' has no attribute {name!r}")
        return getattr(import_module(f"cascade.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
