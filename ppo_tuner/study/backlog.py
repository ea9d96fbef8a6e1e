"""The trials that a study's user has asked for, and that have not started yet."""

from typing import Any

from ppo_tuner.study.journal import Event

ENQUEUED = "enqueued"  # the event, and the source of its trial


class Backlog:
    """A backlog follows from the journal's events, so it outlasts a restart.

    Attributes:
        enqueued: The parameters that `enqueue_trial` was given, by their place in the order.
        seeds_owed: By a proposal's trial, how many more of its `n_seeds` are to run.
    """

    def __init__(self) -> None:
        self.enqueued: dict[int, Any] = {}
        self.seeds_owed: dict[int, int] = {}
        self._places = 0

    def apply(self, event: Event) -> None:
        if event["event"] == ENQUEUED:
            self.enqueued[self._places] = event["parameters"]
            self._places += 1
        elif event["event"] == "trial":
            if "place" in event:
                del self.enqueued[event["place"]]
            if "n_seeds" in event:
                self.seeds_owed[event["trial"]] = event["n_seeds"] - 1
            if (first := event.get("replicates")) is not None:
                self.seeds_owed[first] -= 1
                if not self.seeds_owed[first]:
                    del self.seeds_owed[first]
