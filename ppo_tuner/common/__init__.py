"""What several parts share and that needs neither torch nor NNI: settings, defaults and text."""
