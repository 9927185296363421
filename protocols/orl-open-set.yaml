format: 1
name: orl-open-set
description: >
  Open-set identification on ORL, with 20 people enrolled and 20 strangers.
  Each of ten seeded trials draws the strangers, all of whose 200 images are probes. For the others,
  images 1 to 5 are the training set and the gallery, and images 6 to 10 are probes.
dataset: {orl: {people: 40}}
protocol:
  open-set:
    train: {image: [1, 2, 3, 4, 5]}
    gallery: {image: [1, 2, 3, 4, 5]}
    probes: {image: [6, 7, 8, 9, 10]}
    subject_disjoint: false
    unknown_subjects: 20
    trials: 10
    fpir: [0.1, 0.01]
methods:
  eigenfaces:
    descriptor: pixels
    transform: {pca: {dimension: 50}}
    comparator: euclidean
  fisherfaces:
    descriptor: pixels
    transform: fisher
    comparator: euclidean
  lbp-chi2:
    descriptor: {lbp: {grid: [4, 4]}}
    comparator: {kernel-distance: {kernel: chi2}}
