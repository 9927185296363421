format: 1
name: orl-identification
description: >
  Closed-set identification of ORL's 40 people.
  Images 1 to 5 are the training set and the gallery, and images 6 to 10 are the probes.
dataset: {orl: {people: 40}}
protocol:
  identification:
    train: {image: [1, 2, 3, 4, 5]}
    gallery: {image: [1, 2, 3, 4, 5]}
    probes: {image: [6, 7, 8, 9, 10]}
    subject_disjoint: false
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
