format: 1
name: voxceleb1-o
description: >
  Speaker verification on VoxCeleb1-O, a protocol file never run on the real audio.
  The set is by Nagrani, Chung and Zisserman (2017). The folder 'voxceleb1' holds the cleaned list
  veri_test2.txt, and the test clips in 'wav'. With --features, it needs only the list.
dataset: {voxceleb1: {trials: veri_test2.txt}}
protocol:
  pair-list:
    folds: 1
    fmr: [0.01, 0.001]
methods:
  mfcc-statistics:
    descriptor:
      mfcc: {rate: 16000, bands: 30, high: 7600, coefficients: 30, energy: false, drop_quiet: 30}
    transform: mean-deviation
    comparator: cosine
