"""Statistics of a Spark frame, whose rows stay on the cluster. `privet.Dataset` calls this."""

from .frame import source_of

__all__ = ["source_of"]
