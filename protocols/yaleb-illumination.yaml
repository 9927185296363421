format: 1
name: yaleb-illumination
description: >
  Identification across lighting. Methods learn from the first 19 people of Extended Yale B, and are
  tested on the other 19. The gallery is the frontal light, and every other light is a probe.
  Subsets 1 to 4 end at 12°, 25°, 51° and 77° from the camera's axis, and subset 5 lies beyond.
dataset: yaleb
protocol:
  identification:
    # There is no person 14.
    train_subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 18, 19, 20]
    gallery: {azimuth: 0, elevation: 0}
    ranks: [1, 5]
by: [subset]
methods:
  gabor-rigid:
    descriptor: {gabor: {step: 8}}
    comparator: euclidean
  bic:
    descriptor: {gabor: {step: 8}}
    comparator: {bic: {dimension: 50}}
  # The faces are well aligned: sites every 8 pixels, and shifts of up to 4 in steps of 2.
  pmlt:
    descriptor: {gabor: {step: 2}}
    comparator: {pmlt: {stride: 4, reach: 2, components: 2}}
    pairs: {max_mated: 500}
  pmlt-photometric:
    descriptor: {gabor: {step: 2}}
    comparator: {pmlt: {stride: 4, reach: 2, components: 2, photometric: true}}
    pairs: {max_mated: 500}
  tan-triggs-ltp:
    aligner: tan-triggs
    descriptor: {ltp: {grid: [21, 24]}}
    comparator: {kernel-distance: {kernel: chi2}}
