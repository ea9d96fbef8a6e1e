# ppo-tuner run examples/services/clinics/search.yml --data examples/services/clinics --out results
# For nnictl, name the folder in PPO_TUNER_DATA.
experimentName: clinic bot
searchSpace:
  learning_rate: {_type: loguniform, _value: [0.003, 0.03]}
  entropy_coef: {_type: loguniform, _value: [0.005, 0.03]}
  gamma: {_type: uniform, _value: [0.9, 0.99]}
  slip_cost: {_type: uniform, _value: [0.08, 0.25]}
  turn_cost: {_type: uniform, _value: [0.03, 0.08]}
  hidden_size: {_type: choice, _value: [32, 64]}

trialCommand: python -m ppo_tuner.trials.dialogue --turns 1000000
trialConcurrency: 2
maxTrialNumber: 8

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
