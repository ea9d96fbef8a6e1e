"""A search's config, as every engine reads it. It has NNI's format, and needs none of its code."""
