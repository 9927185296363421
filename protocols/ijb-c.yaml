format: 1
name: ijb-c
description: >
  1:1 verification of face templates on IJB-C, a protocol file never run on the real images.
  The set is by Maze and others (2018). It reads insightface's lists from the folder
  IJBC/meta. Give it embeddings with --features.
dataset: {ijb: {edition: c}}
protocol:
  pair-list:
    far: [0.0001, 0.00001, 0.000001, 0.001]
    grants: [landmarks]
