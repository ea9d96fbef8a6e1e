"""The confidences of what rules find. The network gives its own."""

PLAIN = 0.995  # a turn that is just a yes, a no, or a value that was asked for
SURE = 0.98  # what its form, or a word beside it, gives away
ANSWERED = 0.9  # what is left of an answer, or follows from how a question is put
FALLBACK = 0.6  # a value that only one slot can take
LIKELY = 0.5  # an act needs more than this
