# Start it with `ppo-tuner run`, or with `nnictl create --config config.yml`.
# Trials train on the built-in town, or on the MultiWOZ folder that PPO_TUNER_DATA names.
experimentName: dialogue policy
searchSpaceFile: search_spaces/policy.json

# --turns is every trial's budget, and its score is clean success with realistic users.
trialCommand: python -m ppo_tuner.trials.dialogue --turns 1000000
trialCodeDirectory: .
trialConcurrency: 2
maxTrialNumber: 16

tuner:
  className: ppo_tuner.PPOTuner  # after `ppo-tuner register`, `name: TorchPPO` replaces
  codeDirectory: .               # these two lines
  classArgs:
    optimize_mode: maximize
    # The default settings go first, so that the search has them to fall back on.
    # Change or remove them when you change the space.
    try_first:
      - learning_rate: 0.012
        batch_turns: 4096
        minibatch_size: 1024
        epochs: 2
        gamma: 0.98
        gae_lambda: 0.6
        entropy_coef: 0.01
        saturation_coef: 0.003
        progress_bonus: 0.1
        act_cost: 0.008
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
