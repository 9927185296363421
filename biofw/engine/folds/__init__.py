"""One method on one fold: its fit, its threshold and its scores, and the work that folds share.

layout           Put the samples in a meaningless order, and prepare the training labels.
shared_work      Find the features and Gram tiles that no fold affects, to compute them first.
matcher_shares   Spread a matcher's comparisons over the workers, also ahead of the folds.
scoring          The steps of one fold. The modules below are its parts.
fitting          A fold's task, and the one way to fit a method or a copy of it.
training_templates
                 The training set as whole templates, where those are what is learned from.
thresholds       Fix the decision threshold without the test.
sides            The test's samples or templates as rows, and its trials among those.
counted_pairs    For a matcher, the list of only those trials that count.
comparing        Make the test's templates and scores.
large_templates  Keep the templates of a large test in a mapped file.
tiling           Score a block in tiles, and keep every score or a tally.
locating         Locate landmarks, for trials that compare nothing.
integer_trial    Refuse a method whose arithmetic goes wrong on integer features.
"""
