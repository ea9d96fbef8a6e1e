# Trades a policy's clean success against the size of its network. The run ends with the Pareto
# front: the networks that no other beats in both.
experimentName: success against size
searchSpace:
  hidden_size: {_type: choice, _value: [4, 8, 16, 32, 64]}
  block_1: {_type: choice, _value: [dense, normed, gated]}
  skips: {_type: input_choice, _value: {candidates: [input, stem], n_chosen: [0, 2]}}
  learning_rate: {_type: loguniform, _value: [0.003, 0.03]}

trialCommand: python -m ppo_tuner.trials.dialogue --turns 300000
trialCodeDirectory: .
trialConcurrency: 2
maxTrialNumber: 16

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    objectives: {clean_success: maximize, network_size: minimize}
    metric_constraints: [clean_success >= 0.5]

trainingService:
  platform: local
