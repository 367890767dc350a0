"""From files and frames to typed rows, and from typed rows to numbers."""
