"""The weighted mean of other heads' calibrated probabilities, each on its own columns. Only stage `final` fits it."""

from typing import TYPE_CHECKING, Any

from mpoxray.heads.base import Formula, Settings, Tensors

if TYPE_CHECKING:
    from torch import Tensor


class Member(Settings):
    features: str
    head: str
    settings: dict[str, Any]
    share: float


class BlendSettings(Settings):
    members: list[Member]


def logits(values: "Tensor", arrays: Tensors, settings: BlendSettings) -> "Tensor":
    """Member n has `columns_n`, `temperature_n`, and its head's arrays as `n_NAME`."""
    from mpoxray.heads import HEADS

    mean: Any = 0
    for number, member in enumerate(settings.members):
        head, prefix = HEADS[member.head], f"{number}_"
        own = {name.removeprefix(prefix): each for name, each in arrays.items() if name.startswith(prefix)}
        found = head.logits(values[:, arrays[f"columns_{number}"]], own, head.settings(**member.settings))
        mean = mean + member.share * (found / arrays[f"temperature_{number}"]).softmax(1)
    return mean.clamp(min=1e-30).log()


FORMULA = Formula(BlendSettings, logits)
