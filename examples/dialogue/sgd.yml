# ppo-tuner data fetch sgd
# ppo-tuner run examples/dialogue/sgd.yml --data data/sgd
# For nnictl, name the data in PPO_TUNER_DATA.
experimentName: schema-guided dialogue policy
searchSpaceFile: ../../search_spaces/sgd.json

trialCommand: python -m ppo_tuner.trials.dialogue --turns 1000000
trialConcurrency: 2
maxTrialNumber: 16

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
