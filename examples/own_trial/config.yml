# ppo-tuner run examples/own_trial/config.yml
searchSpace:
  ridge: {_type: loguniform, _value: [1.0e-6, 1]}
  basis:
    _type: choice
    _value:
      - _name: powers
        degree: {_type: randint, _value: [1, 13]}
      - _name: bumps
        count: {_type: quniform, _value: [4, 32, 4]}
        width: {_type: uniform, _value: [0.05, 1]}

trialCommand: python trial.py
trialConcurrency: 2
maxTrialNumber: 30

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: minimize
    seed: 0

trainingService:
  platform: local
