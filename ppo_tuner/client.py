"""A trial's link to NNI, in place of NNI's three functions of the same names, and its seed.

They do not import nni, which takes seconds, and send a final result until NNI has stored it.
"""

from ppo_tuner.integrations.nni.client import (
    get_next_parameter,
    get_seed,
    report_final_result,
    report_intermediate_result,
)

__all__ = ["get_next_parameter", "get_seed", "report_final_result", "report_intermediate_result"]
