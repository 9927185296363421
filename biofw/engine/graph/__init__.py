"""Samples as lazy rows. A stage or a Gram tile is computed when first asked for, and once.

chunks          Samples in chunks of a fixed size, the units of work and of the cache.
sources         The root of the graph: captures, or features that were made elsewhere.
nodes           The samples after each sequence of stages, and their cache keys.
values          What a chunk holds at one node, in the form that the cache stores.
captures        Images, clips and bytes between two aligners, with their annotations.
degradation     What a protocol's `degrade` makes of one probe.
measured        Each sample's confidence and length, which may serve as its quality.
pipeline        Compute a node or a Gram tile for a chunk, through the cache.
sided_rows      How rows remember which are probes, and which are in the gallery.
lazy_rows       The `Rows` that a method is handed: some samples at one node.
joined_rows     Two sets of rows as one.
modal_rows      Rows that have each gone through their own modality's stages.
template_rows   Rows that are sets of samples, and how their features are pooled.
stage_fitting   Fit one stage or kernel on any of those kinds of rows.
"""
