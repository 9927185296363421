format: 1
name: multi-pie-cross-pose
description: >
  Each of Multi-PIE's 15 poses searches each other one (Mignon 2012, §5.5.1), a protocol file never
  run on the real data. The set is by Gross, Matthews, Cohn, Kanade and Baker (2010), and needs a
  licence. Align and crop the faces yourself, as the thesis did, and keep them anywhere in the
  folder 'multi-pie' under the publisher's names, such as 001_01_01_051_07.png.
dataset:
  pattern:
    subfolder: multi-pie
    pattern: "{subject}_{session}_{recording}_{modality}_{light}"
    # The first session, a neutral expression and the frontal flash.
    only: {session: "01", recording: "01", light: "07"}
protocol:
  # Of the 249 people, that leaves 149 for training.
  cross-modal: {test_subjects: 100, trials: 10}
methods:
  centred-cosine:
    <<: &features
      aligner: {crop: {size: [80, 100]}}
      descriptor: {ltp: {grid: [8, 10]}}
      transform: sqrt
    comparator: centred-cosine
  cmml:
    <<: *features
    comparator: {cmml: {dimension: 30}}
  cmml-joint:
    <<: *features
    comparator: {cmml: {dimension: 30, joint: true}}
  cca:
    <<: *features
    comparator:
      cca: &cca {dimension: 30, score: euclidean}
  # The thesis scores CCA by distance. The cosine is its default here.
  cca-cosine:
    <<: *features
    comparator: {cca: {<<: *cca, score: cosine}}
  pls:
    <<: *features
    comparator: {pls: {dimension: 30}}
  cdfe:
    <<: *features
    comparator: {cdfe: {dimension: 30}}
