# ppo-tuner data fetch multiwoz
# ppo-tuner run examples/dialogue/offline.yml --data data/multiwoz
# For nnictl, name the data in PPO_TUNER_DATA.
experimentName: offline dialogue policy
searchSpaceFile: ../../search_spaces/offline.json

# Logs teach only the basic layout, which cannot read a value back to a realistic user.
trialCommand: python -m ppo_tuner.trials.dialogue --algo offline --users agenda --turns 1000000
trialConcurrency: 2
maxTrialNumber: 16

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
