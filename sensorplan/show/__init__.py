"""A plan explained: in words, as a page, and as GeoJSON."""
