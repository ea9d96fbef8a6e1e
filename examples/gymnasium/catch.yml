# ppo-tuner run examples/gymnasium/catch.yml
# Pixels, so the Nature network. catch.py, beside this file, has the environment.
experimentName: Catch
searchSpace:
  learning_rate: {_type: loguniform, _value: [0.0002, 0.003]}
  batch_steps: {_type: choice, _value: [256, 512, 1024]}
  hidden_size: {_type: choice, _value: [32, 64, 128]}

trialCommand: python -m ppo_tuner.trials.gym --env catch:Catch-v0 --steps 15000
trialConcurrency: 2
maxTrialNumber: 12

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
