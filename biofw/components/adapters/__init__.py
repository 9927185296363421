"""Other libraries' objects as components. Only Python can give one, never a file.

adapting       Choose the adapter for an object.
network        A torch module or a function as a descriptor.
torch_modules  Copy and call a torch module.
estimators     What a scikit-learn estimator reads and brings, and how it is fitted.
learners       Such an estimator as a transform or as a comparator.
"""
