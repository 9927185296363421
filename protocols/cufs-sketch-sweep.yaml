format: 1
name: cufs-sketch-sweep
description: >
  cufs-sketch against the dimension of the learned space, for each method and for more non-mated
  pairs, as Mignon (2012) plots it for CUFSF in figures 5.5 and 5.6. These are test figures: do not
  choose a dimension from them.
dataset: cufs
protocol: {cross-modal: {ranks: [1, 5, 10]}}
methods:
  cmml:
    <<: &features
      aligner: {crop: {region: [44, 85, 112, 140], size: [56, 70]}}
      descriptor: {ltp: {grid: [8, 10], radius: 3}}
      transform: sqrt
    comparator: {cmml: &swept {dimension: {sweep: [10, 20, 30, 50, 80]}}}
  cmml-10-non-mated:
    <<: *features
    comparator: {cmml: *swept}
    pairs: {non_mated_per_mated: 10}
  cca:
    <<: *features
    comparator: {cca: {<<: *swept, score: euclidean}}
  pls:
    <<: *features
    comparator: {pls: *swept}
  cdfe:
    <<: *features
    comparator: {cdfe: *swept}
