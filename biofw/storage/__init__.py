"""Plain arrays on disk with no pickle, hashes, files that appear whole, and long arrays."""
