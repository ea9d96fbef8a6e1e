"""A trial's link to NNI, in place of NNI's three functions of the same names.

They pair every score with the right parameters, and do not import nni. All trials of an
experiment must use them, or none.
"""

from ppo_tuner.integrations.nni.client import (
    get_next_parameter,
    report_final_result,
    report_intermediate_result,
)

__all__ = ["get_next_parameter", "report_final_result", "report_intermediate_result"]
