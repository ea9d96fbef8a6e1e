"""One page that tells what a search found."""
