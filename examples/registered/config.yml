# An architecture search that names the tuner instead of its class:
#   ppo-tuner register
#   nnictl create --config examples/registered/config.yml
searchSpaceFile: ../../search_spaces/architecture.json
trialCommand: python -m ppo_tuner.trials.dialogue --turns 300000
trialConcurrency: 2
maxTrialNumber: 16

tuner:
  name: TorchPPO
  classArgs:
    optimize_mode: maximize
    trials_per_update: 4

trainingService:
  platform: local
