"""The default model: Bayes weights, each corrected by a factor learned by logistic regression."""

from deciban.core.model.corrected.model import Corrected

__all__ = ["Corrected"]
