"""The methods. Importing one registers it, and `auto` tries them in this order."""

from densitas.estimators import mixture, kde, score_matching, auto  # noqa: I001
from densitas.estimators.lookup import method_of, option_schemas

__all__ = ["auto", "kde", "method_of", "mixture", "option_schemas", "score_matching"]
