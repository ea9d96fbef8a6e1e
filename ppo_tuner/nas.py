"""The public path of `PPOStrategy`."""

from importlib.util import find_spec

from ppo_tuner.config.presence import needs_nni

with needs_nni(
    "PPOStrategy", "`ppo_tuner.Study` searches layer_choice and input_choice without it."
):
    if not find_spec("pytorch_lightning"):
        raise ImportError(
            "nni.nas needs PyTorch Lightning. Run `pip install pytorch-lightning`.",
            name="pytorch_lightning",
        )
    from ppo_tuner.integrations.nni.nas.strategy import PPOStrategy

__all__ = ["PPOStrategy"]
