format: 1
name: lfw-automatic
description: >
  The pairs of lfw-restricted, from raw photos: no test image has a box or landmarks.
  Each fold's aligner learns from the landmarks of that fold's training images only.
dataset: {lfw: {view: 2}}
protocol:
  verification:
    supervision: pairs
    grants: [training-landmarks]
    # No face detector can be trained on LFW alone.
    permits: [outside-data]
methods:
  pcca-rbf-chi2:
    aligner: [{face-detector: {expect_face: true, thorough: true}}, cascade, similarity]
    descriptor: {sift: {sizes: [16, 32, 48]}}
    comparator: {pcca: {dimension: 40, beta: 3, kernel: {rbf-chi2: {alpha: 1}}}}
