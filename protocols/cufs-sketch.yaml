format: 1
name: cufs-sketch
description: >
  Sketches search photos among CUFS's 100 test students, with 88 pairs for training. Only the inner
  face is used, since hair alone identifies most of them. There is no validation split: the
  descriptor was chosen on the training pairs, and each method chooses among four settings on
  inner folds.
dataset: cufs
protocol: {cross-modal: {ranks: [1, 5, 10]}}
methods:
  centred-cosine:
    <<: &features
      aligner: {crop: {region: [44, 85, 112, 140], size: [56, 70]}}
      descriptor: {ltp: {grid: [8, 10], radius: 3}}
      transform: sqrt
    comparator: centred-cosine
  cmml:
    <<: *features
    comparator: {cmml: {dimension: {search: [30, 80]}, shrinkage: {search: [0.5, 1]}}}
  cca:
    <<: *features
    comparator:
      cca: &cca {dimension: {search: [30, 80]}, shrinkage: {search: [0.1, 0.5]}, score: euclidean}
  # The thesis scores CCA by distance. The cosine is its default here.
  cca-cosine:
    <<: *features
    comparator: {cca: {<<: *cca, score: cosine}}
  pls:
    <<: *features
    comparator: {pls: {dimension: {search: [20, 30, 50, 80]}}}
  cdfe:
    <<: *features
    comparator: {cdfe: {dimension: {search: [30, 80]}, alpha: {search: [0.3, 1]}}}
