format: 1
name: viper-316-gamma
description: >
  Rank 1 on VIPeR against the exponent of the power-mean kernel.
  The kernel tends to Bhattacharyya's as gamma falls, is χ² at 1, and tends to the
  intersection as it grows.
dataset: {viper: {people: 632}}
protocol:
  reidentification:
    probes: {camera: a}
    gallery: {camera: b}
    test_subjects: 316
    trials: 10
    ranks: [1, 20]
methods:
  pcca-power-mean:
    descriptor: stripes
    comparator:
      pcca:
        steps: 100
        kernel: {power-mean: {gamma: {sweep: [0.01, 0.1, 0.3, 1, 3, 10, 100]}}}
    pairs: {non_mated_per_mated: 10}
