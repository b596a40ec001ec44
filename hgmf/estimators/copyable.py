"""Copies of an estimator that holds a user's networks."""

from typing import Any, Self

from sklearn.base import BaseEstimator

from hgmf.nn.copying import deep_copy


class Copyable(BaseEstimator):
    """Keeps the attributes of networks' parameters, such as ``lr_scale``, in ``deepcopy`` and ``clone``."""

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        twin = memo[id(self)] = object.__new__(type(self))
        twin.__dict__.update(deep_copy(vars(self), memo))
        return twin

    def __sklearn_clone__(self) -> Self:
        networks = {name: getattr(self, name) for name in ("encoder", "core", "modalities")}
        return super().__sklearn_clone__().set_params(**deep_copy(networks))
