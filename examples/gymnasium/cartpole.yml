# ppo-tuner run examples/gymnasium/cartpole.yml
# Vectors, so two MLPs. A return of 475 counts as solved.
experimentName: CartPole
searchSpace:
  learning_rate: {_type: loguniform, _value: [0.0001, 0.01]}
  epochs: {_type: choice, _value: [2, 4, 8]}
  gae_lambda: {_type: uniform, _value: [0.8, 0.99]}
  hidden_size: {_type: choice, _value: [16, 32, 64]}
  layers: {_type: choice, _value: [1, 2]}
  critic: {_type: layer_choice, _value: [network, linear]}

trialCommand: python -m ppo_tuner.trials.gym --env CartPole-v1 --steps 30000
trialConcurrency: 2
maxTrialNumber: 12

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
