"""The calls that ConvLab-2 users know, over our policies and over ConvLab-2's own weights."""
