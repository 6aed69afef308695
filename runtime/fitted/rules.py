"""How a plan stores a model fitted to history."""

from runtime.record import Record


class FittedRules(Record, frozen=True, tag="fitted", tag_field="kind"):
    """The fitted model and each node's rule."""

    def check(self, nodes: int, stops: int) -> None:
        """Raise ValueError unless the model fits a roster and a tour of these sizes."""
