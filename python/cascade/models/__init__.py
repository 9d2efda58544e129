"""The public classes: each is a task and its networks."""

import sys

from cascade.models import old_pickles

sys.modules["cascade.models.population"] = sys.modules["cascade.tasks.leaks"] = old_pickles
