format: 1
name: pointing-pose
description: >
  Identification across pose, after Perronnin and Dugelay's table 3. Methods learn from all of ORL.
  The gallery is the frontal image of Pointing'04's first series, and the probes are from its second.
dataset: pointing04
train_on: {orl: {people: 40}}
conditions:
  pose:
    frontal: {tilt: 0, pan: 0}
    pan15: {tilt: 0, pan: [-15, 15]}
    pan30: {tilt: 0, pan: [-30, 30]}
    pan45: {tilt: 0, pan: [-45, 45]}
    tilt15: {tilt: [-15, 15], pan: 0}
protocol:
  identification:
    gallery: {series: 1, pose: frontal}
    probes: {series: 2, pose: [frontal, pan15, pan30, pan45, tilt15]}
    ranks: [1, 5]
by: [pose]
methods:
  gabor-rigid:
    # ORL's images stay whole. Pointing'04's boxes are tighter, so they grow to the same framing.
    aligner: &framed
      - default-box: {margin: 0.15}
      - box-crop: {size: [92, 112], margin: 0.15}
    descriptor: {gabor: {step: 8}}
    comparator: euclidean
  bic:
    aligner: *framed
    descriptor: {gabor: {step: 8}}
    comparator: {bic: {dimension: 80}}
  # Sites every 8 pixels, and shifts of up to 16 pixels in steps of 4.
  pmlt:
    aligner: *framed
    descriptor: {gabor: {step: 4}}
    comparator: {pmlt: {stride: 2, reach: 4, components: 1}}
    pairs: {max_mated: 1000}
  pmlt-photometric:
    aligner: *framed
    descriptor: {gabor: {step: 4}}
    comparator: {pmlt: {stride: 2, reach: 4, components: 1, photometric: true}}
    pairs: {max_mated: 1000}
