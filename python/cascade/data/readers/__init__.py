"""From bytes on disk to lines, cells and rows of words. Nothing here knows a corpus."""
