algoType: tuner
builtinName: TorchPPO
className: ppo_tuner.PPOTuner
classArgsValidator: ppo_tuner.PPOClassArgsValidator
