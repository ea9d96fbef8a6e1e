# Start it with `ppo-tuner run`, or with `nnictl create --config config.yml`.
# Trials train on the built-in town, or on the MultiWOZ folder that PPO_TUNER_DATA names.
experimentName: dialogue policy
searchSpaceFile: search_spaces/policy.json

# --turns is every trial's budget, and its score is clean success with realistic users.
# `ppo-tuner run` then trains the winner for --winner-turns.
trialCommand: python -m ppo_tuner.trials.dialogue --turns 100000 --winner-turns 1000000
trialCodeDirectory: .
trialConcurrency: 2
maxTrialNumber: 32

tuner:
  className: ppo_tuner.PPOTuner  # after `ppo-tuner register`, `name: TorchPPO` replaces
  codeDirectory: .               # these two lines
  classArgs:
    optimize_mode: maximize
    finalists: 3  # the last trials run so many leaders again, on 3 fresh seeds each
    related: [builtin:dialogue]  # what searches on other dialogue data have found
    # The default settings go first, and the search looks near them too.
    # Change or remove them when you change the space.
    try_first:
      - learning_rate: 0.012
        batch_turns: 4096
        minibatch_size: 1024
        epochs: 2
        gamma: 0.99
        gae_lambda: 0.6
        entropy_coef: 0.018
        saturation_coef: 0.001
        progress_bonus: 0.15
        turn_cost: 0.055
        act_cost: 0.0001
        hidden_size: 64
        block_1: normed
        block_2: none
        skips: [input]

# It stops the trials whose learning curves fall behind.
assessor:
  className: ppo_tuner.PPOAssessor
  codeDirectory: .

trainingService:
  platform: local
