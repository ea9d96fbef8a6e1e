# Start it with `ppo-tuner run`, or with `nnictl create --config config.yml`.
# Trials train on the built-in town, or on the MultiWOZ folder that PPO_TUNER_DATA names.
experimentName: dialogue policy
searchSpaceFile: search_spaces/joint.json  # or hyperparameters.json, or architecture.json

# --turns is every trial's budget. `--metric success` rewards plain success instead.
trialCommand: python -m ppo_tuner.trials.dialogue --turns 400000 --metric clean_success
trialCodeDirectory: .
trialConcurrency: 2
maxTrialNumber: 24

tuner:
  className: ppo_tuner.PPOTuner  # after `ppo-tuner register`, `name: TorchPPO` replaces
  codeDirectory: .               # these two lines
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
