from ppo_tuner.cli import main

main()
