"""The calls that ConvLab users know, over our policies and over ConvLab-2's own weights."""
