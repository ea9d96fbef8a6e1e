# ppo-tuner data fetch multiwoz
# ppo-tuner run examples/dialogue/madpl.yml --data data/multiwoz
# For nnictl, put the data's full path in PPO_TUNER_DATA.
experimentName: MADPL
searchSpaceFile: ../../search_spaces/madpl.json

trialCommand: python -m ppo_tuner.trials.dialogue --algo madpl --turns 1000000
trialConcurrency: 2
maxTrialNumber: 16

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
