"""Cases that share a call share its luck, and so count as one."""

from collections.abc import Iterable


class Clusters:
    """Cases are numbered as they are added. Two that share a request, also through a third, are one cluster."""

    def __init__(self) -> None:
        self._parents: list[int] = []
        self._first_to_ask: dict[str, int] = {}

    def add_case(self, requests: Iterable[str]) -> int:
        """Returns the case's number."""
        number = len(self._parents)
        self._parents.append(number)
        for request in requests:
            earlier = self._first_to_ask.setdefault(request, number)
            self._parents[self.of(number)] = self.of(earlier)
        return number

    def of(self, number: int) -> int:
        """The cluster of a case. Ask once all cases are added."""
        parents = self._parents
        while parents[number] != number:
            parents[number] = parents[parents[number]]
            number = parents[number]
        return number
