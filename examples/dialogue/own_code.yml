# Searches over the reward and the network in own_code.py, their arguments, and the built-in ones.
experimentName: own reward and network
searchSpace:
  reward:
    _type: choice
    _value:
      - {_name: builtin}
      - _name: own_code:fewer_read_backs
        cost: {_type: loguniform, _value: [0.002, 0.1]}
  network:
    _type: choice
    _value:
      - {_name: builtin}
      - _name: own_code:SlotPooling
        width: {_type: choice, _value: [16, 32, 64]}
  learning_rate: {_type: loguniform, _value: [0.003, 0.03]}

trialCommand: python -m ppo_tuner.trials.dialogue --turns 300000
trialCodeDirectory: .  # where own_code.py is looked for
trialConcurrency: 2
maxTrialNumber: 16

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: local
