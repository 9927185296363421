format: 1
name: pointing-cross-pose
description: >
  Each of five poses of Pointing'04 searches each other one, in three folds of five people. With 15
  people this shows the machinery and cannot rank methods: read the intervals, and note that chance
  is 20%.
dataset:
  modalities: {of: pointing04, label: pan, only: {tilt: 0, pan: [-60, -30, 0, 30, 60]}}
protocol: {cross-modal: {folds: 3}}
methods:
  centred-cosine:
    <<: &features
      aligner: {box-crop: {size: [64, 64]}}
      descriptor: {ltp: {grid: [4, 4]}}
      transform: sqrt
    comparator: centred-cosine
  # The differences among ten training people span nine dimensions.
  cmml:
    <<: *features
    comparator: {cmml: {dimension: 9}}
  cmml-joint:
    <<: *features
    comparator: {cmml: {dimension: 9, joint: true}}
  cmml-unknown-pose:
    <<: *features
    comparator: {cmml: {dimension: 9, joint: true, probe_modality: unknown}}
  cca:
    <<: *features
    comparator:
      cca: &cca {dimension: 9, score: euclidean}
  # The thesis scores CCA by distance. The cosine is its default here.
  cca-cosine:
    <<: *features
    comparator: {cca: {<<: *cca, score: cosine}}
  pls:
    <<: *features
    comparator: {pls: {dimension: 9}}
  cdfe:
    <<: *features
    comparator: {cdfe: {dimension: 9}}
