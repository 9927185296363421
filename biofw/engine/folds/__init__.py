"""One method on one fold: its fit, its threshold and its scores, and the work that folds share."""
