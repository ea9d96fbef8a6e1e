"""Acts for the travel example, and a back end that keeps its bookings."""

from paths import ROOT

from ppo_tuner.dialogue import Act

TRAVEL = ROOT / "examples/services/travel"  # its coaches can only be cancelled
ROWS = {
    "hostel": {"hostel": "Harbour Lodge", "town": "Dunmere", "price": 44},
    "coach": {"coach": "C1", "origin": "Dunmere", "destination": "Aldby"},
}
STAY = {"day": "friday", "nights": "2", "guests": "3", "surname": "Okafor"}
BOOKED = {"hostel": "Harbour Lodge", **STAY}
RIDE = {"pickup": "Quay Road", "time": "08:30", "passengers": "2"}
YES, NO = Act("affirm"), Act("negate")
AMEND, CANCEL = (Act("inform_intent", value=change) for change in ("amend", "cancel"))


def informs(service=None, **values):
    return [Act("inform", service, slot, value) for slot, value in values.items()]


def said(reply, kind):
    return {act.slot: act.value for act in reply.acts if act.kind == kind}


class Ledger:
    """A back end that keeps the bookings that stand. With `outcome`, it answers changes so."""

    def __init__(self):
        self.calls, self.standing, self.outcome = [], {}, None

    def __call__(self, service, intent, values):
        if intent == "search":
            return [ROWS[service]]
        self.calls.append((intent, dict(values)))
        if isinstance(self.outcome, Exception):
            raise self.outcome
        if self.outcome is not None:
            return self.outcome
        reference = values.pop("reference", f"R-{len(self.calls)}")
        if intent != "book":
            del self.standing[reference]
        if intent != "cancel":
            self.standing[reference] = values
        return [{"reference": reference}]
