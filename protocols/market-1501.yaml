format: 1
name: market-1501
description: >
  Single-query re-identification on Market-1501, a protocol file never run on the real data.
  The set is by Zheng, Shen, Tian, Wang, Wang and Tian (2015).
  Get Market-1501-v15.09.15.zip from Liang Zheng's project page, and unpack it so that
  the folder 'market-1501' holds bounding_box_train, bounding_box_test and query.
dataset:
  pattern:
    subfolder: market-1501
    pattern: "{role}/{subject}_c{camera}s*"
    rename:
      role: {bounding_box_train: train, bounding_box_test: gallery, query: probe}
    ignore: [gt_bbox, gt_query]
    # The standard rule leaves out -1, the bad detections. The distractors, 0000, stay in the
    # gallery. No query has that label, and images are ranked, so each counts against every query.
    junk: ["-1"]
protocol:
  reidentification:
    # A query's near-copies in the gallery are from its own camera, so this leaves them out.
    exclude_same_camera: true
    ranks: [1, 5, 10, 20]
methods:
  hellinger:
    descriptor: stripes
    transform: sqrt
    comparator: euclidean
  pcca-sqrt:
    descriptor: stripes
    transform: sqrt
    comparator: {pcca: {dimension: 40, beta: 3, steps: 100}}
    pairs: {non_mated_per_mated: 10}
