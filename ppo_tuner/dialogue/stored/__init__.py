"""What lets the models and sessions of earlier releases run on today's tracker. It is frozen."""

from ppo_tuner.dialogue.stored.sgd_basic import SgdBasic
from ppo_tuner.dialogue.stored.without_confirm import WithoutConfirm

VIEWS = SgdBasic(), WithoutConfirm()  # that fit any schema
