"""The models, by the names that settings give them."""

from deciban.core.model.bayes import Bayes
from deciban.core.model.corrected import Corrected
from deciban.core.model.interface import Model

MODELS: dict[str, Model] = {"corrected": Corrected(), "bayes": Bayes()}
