format: 1
name: lfw
description: >
  Face verification on the ten folds of LFW's view 2, as networks are reported on it: raw photos,
  no annotations, and outside data permitted. Give it embeddings with --features.
dataset: {lfw: {view: 2, annotations: false}}
protocol: {verification: {supervision: pairs, grants: [], permits: [outside-data]}}
methods:
  ltp:
    aligner: {crop: {region: [70, 55, 110, 140]}}
    descriptor: ltp
    transform: sqrt
    comparator: euclidean
