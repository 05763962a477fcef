"""A measure of work that does not depend on the machine, in units of a few microseconds."""


class EffortError(Exception):
    """The work that was allowed to one question is used up."""


class EffortMeter:
    def __init__(self, most_effort: int = 0) -> None:
        self.effort = 0
        self.most_effort = most_effort

    def spend(self, effort: int) -> None:
        """Counts the effort. Raises EffortError if that is more than is allowed."""
        self.effort += effort
        if self.effort > self.most_effort:
            raise EffortError

    def note(self, effort: int) -> None:
        """Counts effort that is no part of the search, and leaves the search as much as it had."""
        self.effort += effort
        self.most_effort += effort
