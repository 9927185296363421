format: 1
name: lfw-cross-descriptor
description: >
  Verification on the ten folds of LFW's view 2, with SIFT for one image of a pair and LTP for the
  other (Mignon 2012, §5.5.3). Each pair is used in both directions. Every method gets the same
  features, and chooses among four settings on inner folds. The grids come from view 1.
dataset: {modalities: {of: {lfw: {view: 2}}, copies: [sift, ltp]}}
protocol: {cross-modal: {supervision: pairs, ranks: []}}
methods:
  cmml:
    <<: &features
      modalities:
        sift:
          aligner: similarity
          descriptor: {sift: {sizes: [16, 32, 48]}}
          transform: &reduced [sqrt, {randomised-pca: {dimension: 400}}]
        ltp:
          aligner: {similarity: {size: [80, 110]}}
          descriptor: {ltp: {grid: [8, 11]}}
          transform: *reduced
      search: {metric: eer, folds: 2}
    comparator:
      cmml: {dimension: {search: [20, 40]}, shrinkage: {search: [0.5, 1]}, steps: 40}
    published:
      accuracy@eer: 0.80
      source: "Mignon 2012, §5.5.3, in round figures, with its own features"
  cca:
    <<: *features
    comparator:
      cca: &cca {dimension: {search: [15, 25]}, shrinkage: {search: [0.2, 0.4]}, score: euclidean}
  pls:
    <<: *features
    comparator: {pls: {dimension: {search: [20, 40, 80, 160]}}}
    published:
      accuracy@eer: 0.63
      source: "Mignon 2012, §5.5.3, in round figures, with its own features"
  cdfe:
    <<: *features
    comparator: {cdfe: {dimension: {search: [15, 25]}, alpha: {search: [0.2, 0.35]}}}
  # The thesis scores by distance. Scored by the cosine, CCA does much better.
  cca-cosine:
    <<: *features
    comparator: {cca: {<<: *cca, score: cosine}}
