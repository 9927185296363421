"""Values on disk: plain arrays with no pickle, hashes, and files that appear whole."""
