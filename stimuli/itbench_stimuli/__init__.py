"""Images for itbench: data set readers, transforms and the bundled renders."""

import lazy_loader

# __init__.pyi lists the public names. Each loads on first use, so `errors` is cheap to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
