"""Lets a trial that calls NNI's own client run where no NNI runs the search."""

from typing import Any

from nni.runtime.trial_command_channel import TrialCommandChannel

from ppo_tuner.common import trial_link


class Channel(TrialCommandChannel):
    """NNI imports this by the name in NNI_TRIAL_COMMAND_CHANNEL, in the trial's own process."""

    def receive_parameter(self) -> dict[str, Any]:
        return {"parameter_id": 0, "parameters": trial_link.get_next_parameter()}

    def send_metric(self, type: str, value: Any, **ids: Any) -> None:
        if type == "FINAL":
            trial_link.report_final_result(value)
        else:
            trial_link.report_intermediate_result(value)
