format: 1
name: fvc2002-db1b
description: >
  Fingerprint verification by FVC's rules on FVC2002's small set DB1_B: 280 mated and 45 non-mated
  comparisons of ten fingers. Those are too few for FMR100 and FMR1000, which have no figure.
dataset: {fvc: {year: 2002, database: DB1_B, fingers: 10, impressions: 8}}
protocol: fvc-pairs
methods:
  keypoints:
    descriptor: ridge-keypoints
    comparator: keypoint-graph
