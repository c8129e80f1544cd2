"""Python runs this as it starts under `wakegraph record`, which has put its folder on the path."""

import os
import sys

if sys.version_info >= (3, 8):
    import wakegraph_asyncio

    wakegraph_asyncio.install()

# Make way for the sitecustomize that the program would otherwise have had.
_folder = os.path.dirname(__file__)
sys.path[:] = [entry for entry in sys.path if entry != _folder]
_this = sys.modules.pop("sitecustomize")
try:
    import sitecustomize
except ImportError:
    pass
finally:
    sys.modules.setdefault("sitecustomize", _this)
