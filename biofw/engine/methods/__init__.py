"""The methods that a protocol file describes: a chain of components, or a choice among chains."""
