"""Lets a policy of the full layout meet those who speak in ConvLab-2's acts."""
