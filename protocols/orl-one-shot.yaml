format: 1
name: orl-one-shot
description: >
  Identification from one enrolled image. Methods learn from ORL's people 1 to 20, and are tested on
  people 21 to 40. In trial k, image k is the gallery and the other nine are the probes.
dataset: {orl: {people: 40}}
protocol:
  identification:
    train_subjects: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20]
    enrol_each: image
    ranks: [1, 5]
methods:
  gabor-rigid:
    descriptor: {gabor: {step: 8}}
    comparator: euclidean
  bic:
    descriptor: {gabor: {step: 8}}
    comparator: {bic: {dimension: 80}}
  # Sites every 8 pixels, and shifts of up to 16 pixels in steps of 4.
  pmlt:
    descriptor: {gabor: {step: 4}}
    comparator: {pmlt: {stride: 2, reach: 4, components: 1}}
    pairs: {max_mated: 400}
  pmlt-photometric:
    descriptor: {gabor: {step: 4}}
    comparator: {pmlt: {stride: 2, reach: 4, components: 1, photometric: true}}
    pairs: {max_mated: 400}
