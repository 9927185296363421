format: 1
name: ijb-b
description: >
  1:1 verification of face templates on IJB-B, a protocol file never run on the real images.
  The set is by Whitelam and others (2017). It reads insightface's lists from the folder
  IJBB/meta. Give it embeddings with --features.
dataset: {ijb: {edition: b}}
protocol:
  pair-list:
    far: [0.0001, 0.00001, 0.000001, 0.001]
    grants: [landmarks]
