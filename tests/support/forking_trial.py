"""A fated trial that leaves a fork behind, and whose errors have escapes in their causes."""

import multiprocessing
import time

from fated_trial import FatedTrial


class ForkingTrial(FatedTrial):
    module = "forking_trial"

    def __call__(self, parameters, report):
        multiprocessing.get_context("fork").Process(
            target=time.sleep, args=[600], daemon=True
        ).start()
        try:
            return super().__call__(parameters, report)
        except ZeroDivisionError as error:
            raise error from OSError("\x1b]0;title\x07")
