"""A laboratory for Simple Recurrent Networks.

`__init__.pyi` lists the public names. Each loads on first use, so that importing the package does
not pay for pandas or Matplotlib.
"""

import lazy_loader

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = [name for name in _names if name not in ("__version__", "analysis", "reference")]
