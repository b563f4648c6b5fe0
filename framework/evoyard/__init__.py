"""Evoyard trains agent behaviour: it joins a task, a controller and an optimizer at run time.

The public names are listed in `__init__.pyi`. Each is imported when it is first used, so that
`evoyard --help` starts at once.
"""

import lazy_loader

__version__ = "0.1.0"
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
