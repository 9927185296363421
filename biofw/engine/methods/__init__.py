"""The methods that a protocol file describes: a chain of components, or a choice among chains."""

from biofw.components.resolving import register_method_class
from biofw.engine.methods.chain import Chain
from biofw.engine.methods.tuning import ParameterSearch

register_method_class(Chain, "a method")
register_method_class(ParameterSearch, "a search", key="candidates")
