# ppo-tuner run examples/gymnasium/pendulum.yml
# Continuous actions. Random ones return about -1200, and good ones about -150.
experimentName: Pendulum
searchSpace:
  learning_rate: {_type: loguniform, _value: [0.0005, 0.01]}
  gamma: {_type: uniform, _value: [0.85, 0.99]}
  gae_lambda: {_type: uniform, _value: [0.7, 0.98]}
  hidden_size: {_type: choice, _value: [32, 64]}

trialCommand: python -m ppo_tuner.trials.gym --env Pendulum-v1 --steps 100000
trialConcurrency: 2
maxTrialNumber: 12

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
