"""Maths that several plugins share. Its modules are public.

blocks          Distances and kernels between rows, in blocks of a fixed size.
bundle          Templates that have several parts.
compiling       Compile a hot loop with numba.
embedding       A base for comparators that score by Euclidean distance.
frames          A sample's features as a sequence in time.
hold            Histograms of oriented local differences.
labels          Training pairs and their weights.
levels          A picture's levels as a network takes them.
logistic        Logistic losses of a pair's squared distance.
low_rank        Learn a low-rank embedding from pairs, by gradient descent.
mapped          Features that stay in their file.
pairs           Draw mated and non-mated pairs from identities.
patches         Patches about the landmarks.
patterns        Local binary patterns and their histograms.
rank_increment  Grow a low-rank embedding until it is optimal.
samples         Samples held column by column.
spelling        Labels that are spelled in two ways.
track_record    Tell a program that is broken from one that fails on some inputs.
two_views       Maps from several modalities into one space.
warping         The check that a template lies within its warp's result.
waveforms       A clip's samples at a stage's rate and on its scale.
"""
