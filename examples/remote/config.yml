# A dialogue search on two other machines. Put in your own addresses, then:
#   ppo-tuner run examples/remote/config.yml --data path/to/multiwoz
searchSpaceFile: ../../search_spaces/joint.json
trialCommand: python -m ppo_tuner.trials.dialogue --turns 1000000
trialConcurrency: 8  # over all workers
maxTrialNumber: 100

tuner:
  className: ppo_tuner.PPOTuner
  codeDirectory: .
  classArgs:
    optimize_mode: maximize

trainingService:
  platform: remote
  reuseMode: false
  machineList:
    - host: 192.0.2.11
      user: me
      sshKeyFile: ~/.ssh/id_ed25519
      pythonPath: /home/me/ppo-tuner/.venv/bin  # the folder of a Python that has ppo-tuner
    - host: 192.0.2.12
      user: me
      sshKeyFile: ~/.ssh/id_ed25519
      pythonPath: /home/me/ppo-tuner/.venv/bin
