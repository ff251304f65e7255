# pymilter's C module, which mypy would otherwise take for the folder of the same name.
from typing import Any

def __getattr__(name: str) -> Any: ...
