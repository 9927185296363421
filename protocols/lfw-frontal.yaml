format: 1
name: lfw-frontal
description: >
  Verification on LFW's view 1 with and without the frontal view of Mignon (2012, §2.3), for
  descriptors on a grid and at the landmarks. All start from the annotated landmarks. The affine
  warp is the control: it also undoes foreshortening, with no 3D model.
dataset: {lfw: {view: 1}}
protocol: {verification: {supervision: pairs}}
methods:
  ltp-similarity:
    aligner: [similarity, &face {crop: {region: [24, 14, 80, 100]}}]
    descriptor: &ltp {ltp: {grid: [8, 10]}}
    transform: &whiten [sqrt, {pca: {dimension: 300, whiten: true}}]
    comparator: cosine
  ltp-affine:
    aligner: [affine, *face]
    descriptor: *ltp
    transform: *whiten
    comparator: cosine
  ltp-frontal:
    aligner: [frontal, *face]
    descriptor: *ltp
    transform: *whiten
    comparator: cosine
  ltp-mesh-frontal:
    aligner: [mesh, frontal, *face]
    descriptor: *ltp
    transform: *whiten
    comparator: cosine
  pcca-similarity:
    aligner: similarity
    descriptor: sift
    transform: sqrt
    comparator: &pcca {pcca: {dimension: 40, beta: 3}}
  pcca-affine:
    aligner: affine
    descriptor: sift
    transform: sqrt
    comparator: *pcca
  pcca-frontal:
    aligner: frontal
    descriptor: sift
    transform: sqrt
    comparator: *pcca
  pcca-mesh-frontal:
    aligner: [mesh, frontal]
    descriptor: sift
    transform: sqrt
    comparator: *pcca
