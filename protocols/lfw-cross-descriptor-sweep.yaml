format: 1
name: lfw-cross-descriptor-sweep
description: >
  SIFT against LTP by the dimension of the learned space, as in figure 5.7 of Mignon (2012). It
  runs on LFW's view 1, the split that is meant for choosing settings.
dataset: {modalities: {of: {lfw: {view: 1}}, copies: [sift, ltp]}}
protocol: {cross-modal: {supervision: pairs, ranks: []}}
methods:
  cmml:
    modalities: &features
      sift:
        aligner: similarity
        descriptor: {sift: {sizes: [16, 32, 48]}}
        transform: &reduced [sqrt, {randomised-pca: {dimension: 400}}]
      ltp:
        aligner: {similarity: {size: [80, 110]}}
        descriptor: {ltp: {grid: [8, 11]}}
        transform: *reduced
    comparator: {cmml: &swept {dimension: {sweep: [10, 20, 40, 70, 150]}}}
  cca:
    modalities: *features
    comparator: {cca: {<<: *swept, score: euclidean}}
  pls:
    modalities: *features
    comparator: {pls: *swept}
  cdfe:
    modalities: *features
    comparator: {cdfe: *swept}
