format: 1
name: viper-cross-camera
description: >
  Re-identification on VIPeR with each camera as a modality. Camera a searches camera b, in the ten
  trials of viper-316. Each method chooses among four settings on inner folds.
dataset: {modalities: {of: {viper: {people: 632}}, label: camera}}
protocol:
  cross-modal: {probes: a, gallery: b, test_subjects: 316, trials: 10, ranks: [1, 5, 10, 20]}
methods:
  centred-cosine:
    descriptor: stripes
    transform: sqrt
    comparator: centred-cosine
  cmml:
    descriptor: stripes
    comparator:
      cmml:
        kernel: rbf-chi2
        steps: 100
        dimension: {search: [20, 60]}
        shrinkage: {search: [0.5, 1]}
    pairs: {non_mated_per_mated: 10}
  cca:
    descriptor: stripes
    comparator:
      cca: &cca
        kernel: rbf-chi2
        dimension: {search: [20, 60]}
        shrinkage: {search: [0.3, 0.7]}
        score: euclidean
  # The thesis scores CCA by distance. The cosine is its default here.
  cca-cosine:
    descriptor: stripes
    comparator: {cca: {<<: *cca, score: cosine}}
  pls:
    descriptor: stripes
    comparator: {pls: {kernel: rbf-chi2, dimension: {search: [10, 20, 60, 120]}}}
  cdfe:
    descriptor: stripes
    comparator:
      cdfe: {kernel: rbf-chi2, dimension: {search: [20, 60]}, alpha: {search: [0.1, 0.4]}}
    pairs: {non_mated_per_mated: 10}
