format: 1
name: pointing-cross-pose-sweep
description: >
  pointing-cross-pose against the dimension of the learned space, as Mignon (2012) plots it for
  Multi-PIE in figure 5.4. With 15 people it cannot rank methods.
dataset:
  modalities: {of: pointing04, label: pan, only: {tilt: 0, pan: [-60, -30, 0, 30, 60]}}
protocol: {cross-modal: {folds: 3}}
methods:
  cmml:
    <<: &features
      aligner: {box-crop: {size: [64, 64]}}
      descriptor: {ltp: {grid: [4, 4]}}
      transform: sqrt
    comparator: {cmml: &swept {dimension: {sweep: [2, 4, 6, 9]}}}
  cca:
    <<: *features
    comparator: {cca: {<<: *swept, score: euclidean}}
  pls:
    <<: *features
    comparator: {pls: *swept}
  cdfe:
    <<: *features
    comparator: {cdfe: *swept}
