"""What a study and its trials' own processes both know of seeds."""

SEEDS = 2**31  # a trial's is below this

# The sources of trials that run a configuration again, on another seed.
REPLICATE = "replicate"  # one of a proposal's `n_seeds`
LEADER = "leader"  # to see whether its result was luck
FINALS = "finals"
ON_FRESH_SEEDS = REPLICATE, LEADER, FINALS
