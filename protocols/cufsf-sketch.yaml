format: 1
name: cufsf-sketch
description: >
  Sketches search photos on CUFSF (Mignon 2012, §5.5.2), a protocol file never run on the real data.
  The set is by Zhang, Wang and Tang (2011), and its photos need a FERET licence. Put the aligned
  and cropped faces of the people who have both in 'cufsf/photo' and 'cufsf/sketch', under names
  that start with FERET's five digits, such as 00001.jpg.
dataset:
  pattern:
    subfolder: cufsf
    pattern: "{modality}/{subject:[0-9]{5}}*"
protocol:
  # Of the thesis's 860 people, that leaves 500 for training.
  cross-modal: {probes: sketch, gallery: photo, test_subjects: 360, trials: 10}
methods:
  centred-cosine:
    <<: &features
      aligner: {crop: {size: [80, 100]}}
      descriptor: {ltp: {grid: [8, 10]}}
      transform: sqrt
    comparator: centred-cosine
  cmml:
    <<: *features
    comparator: {cmml: {dimension: 70}}
  cca:
    <<: *features
    comparator:
      cca: &cca {dimension: 70, score: euclidean}
  # The thesis scores CCA by distance. The cosine is its default here.
  cca-cosine:
    <<: *features
    comparator: {cca: {<<: *cca, score: cosine}}
  pls:
    <<: *features
    comparator: {pls: {dimension: 70}}
  cdfe:
    <<: *features
    comparator: {cdfe: {dimension: 70}}
