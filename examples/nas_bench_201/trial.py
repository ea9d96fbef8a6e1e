"""Looks up a cell's accuracy on CIFAR-10. A real search would build the network and train it."""

from hpo_benchmarks import NASBench201

from ppo_tuner import client

table = NASBench201("cifar10")
chosen = client.get_next_parameter()  # such as {"Op0": {"_value": "none", "_idx": 0}, ...}
cell = {edge: chosen[edge]["_value"] if chosen else "nor_conv_3x3" for edge in table.search_space}
client.report_final_result(table(cell)["val_acc"])
