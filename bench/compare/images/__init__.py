"""Work on images: the single ops, the chains' formulas, and the libraries that only do these."""
