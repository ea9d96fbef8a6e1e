"""The one switch that opens NNI's portal to other machines."""

import os

PUBLIC_VARIABLE = "PPO_TUNER_PUBLIC"
OPEN_PORTAL = (
    "It listens on every interface with no authentication: whoever reaches the port controls the "
    "search."
)


def public_is_asked() -> bool:
    return os.getenv(PUBLIC_VARIABLE, "").strip().lower() in ("1", "true", "yes")
