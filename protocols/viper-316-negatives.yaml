format: 1
name: viper-316-negatives
description: >
  Rank 20 on VIPeR against the non-mated training pairs, with 316 test people.
  This sweep is figure 4.5 of Mignon (2012).
dataset: {viper: {people: 632}}
protocol:
  reidentification:
    probes: {camera: a}
    gallery: {camera: b}
    test_subjects: 316
    trials: 10
    ranks: [20, 1]
methods:
  pcca-rbf-chi2:
    descriptor: stripes
    comparator: {pcca: {dimension: 40, beta: 3, steps: 100, kernel: {rbf-chi2: {alpha: 1}}}}
    pairs: {non_mated_per_mated: {sweep: [1, 2, 5, 10, 20, 50]}}
