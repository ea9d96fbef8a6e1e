"""Decodes what trials report, as NNI stores it, without running any code from it.

`nni.dump` writes NumPy's arrays, decimals and fractions as tagged dictionaries, and pickles
torch's tensors. Any other pickle is left as it is stored.
"""

import base64
import io
import json
import pickle
from collections import OrderedDict
from typing import Any

from ppo_tuner.common.json_lines import plain

_PICKLE = "__nni_obj__"


class _TensorUnpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        if (module, name) == ("collections", "OrderedDict"):
            return OrderedDict
        if module not in ("torch._utils", "torch.storage"):
            raise pickle.UnpicklingError(name)
        import torch

        # Wrapped, so that a pickle cannot set attributes of torch's own functions.
        return {
            "_load_from_bytes": lambda raw: torch.load(io.BytesIO(raw), "cpu", weights_only=True),
            "_rebuild_tensor_v2": lambda *parts: torch._utils._rebuild_tensor_v2(*parts),
            "_rebuild_parameter": lambda tensor, *_: tensor,
        }[name]


def _untagged(value: dict[str, Any]) -> Any:
    try:
        if _PICKLE in value:
            return plain(_TensorUnpickler(io.BytesIO(base64.b64decode(value[_PICKLE]))).load())
        if "__ndarray__" in value:
            import numpy as np

            return plain(np.array(value["__ndarray__"]))
        if "__decimal__" in value:
            return float(value["__decimal__"])
        if "__fraction__" in value:
            return value["numerator"] / value["denominator"]
    except Exception:  # a pickle of anything else, or a damaged one, may raise all kinds
        pass
    return value


def decode(text: Any, layers: int = 1) -> Any:
    """NNI wraps a metric in one or more layers of JSON. What is not JSON is returned as it is."""
    if not (layers and isinstance(text, str)):
        return text
    try:
        return decode(json.loads(text, object_hook=_untagged), layers - 1)
    except (ValueError, RecursionError):
        return text


def is_opaque(metric: Any) -> bool:
    """Whether a decoded metric's score is an object that only its own code could rebuild."""
    score = metric.get("default", metric) if isinstance(metric, dict) else None
    return isinstance(score, dict) and any(key.startswith("__") for key in score)
