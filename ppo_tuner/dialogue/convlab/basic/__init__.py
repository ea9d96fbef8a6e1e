"""The basic layout: ConvLab-2's tracker, with features, acts and a rule policy."""
