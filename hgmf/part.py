"""What tasks, sources and cores have in common: each saves and restores itself."""

from collections.abc import Mapping
from typing import Any, ClassVar, Self, TypeVar

from hgmf.nn.fitted_buffers import FittedBuffers


class Part(FittedBuffers):
    """A piece of a model, saved as ``{kind, version, config, arrays}``.

    Attributes:
        kind: Its name in files and in its registry.
        version: Raised when the meaning of its config or arrays changes.
    """

    kind: ClassVar[str] = "custom"
    version: ClassVar[int] = 1

    def config(self) -> dict[str, Any]:
        """The constructor's keyword arguments: with the arrays, all that a prediction depends on."""
        return {}

    def state(self) -> dict[str, Any]:
        """A tree for :func:`hypergraph.files.storage.write`."""
        arrays = dict(self.state_dict())
        return {"kind": self.kind, "version": self.version, "config": self.config(), "arrays": arrays}

    @classmethod
    def from_state(cls, tree: Mapping[str, Any], *context: Any) -> Self:
        """Restores what :meth:`state` returned. ``context`` is the constructor's positional arguments."""
        part = cls(*context, **tree["config"])
        part.load_state_dict(tree["arrays"])
        return part.eval()


P = TypeVar("P", bound=Part)


def restore(registry: Mapping[str, type[P]], tree: Mapping[str, Any], *context: Any) -> P:
    """Restores a part as the class that is registered for its kind."""
    kind = tree["kind"]
    if kind not in registry:
        raise ValueError(f"the model has a part of kind {kind!r}, which is not one of {list(registry)}")
    if tree["version"] > registry[kind].version:
        raise ValueError(f"the model's {kind!r} part was written by a newer hgmf: upgrade to read it")
    return registry[kind].from_state(tree, *context)
