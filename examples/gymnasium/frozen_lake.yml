# ppo-tuner run examples/gymnasium/frozen_lake.yml
# Discrete states, so tables. The ice is slippery: no policy gets much above 0.74.
experimentName: FrozenLake
searchSpace:
  learning_rate: {_type: loguniform, _value: [0.003, 0.3]}
  epochs: {_type: choice, _value: [2, 4, 8]}
  gamma: {_type: uniform, _value: [0.95, 0.999]}
  entropy_coef: {_type: loguniform, _value: [0.001, 0.1]}

trialCommand: python -m ppo_tuner.trials.gym --env FrozenLake-v1 --steps 100000
trialConcurrency: 2
maxTrialNumber: 12

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
