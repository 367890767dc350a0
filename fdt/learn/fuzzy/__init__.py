"""Fuzzy ID3: one grower for trees of tuned ramps and trees of named terms."""
