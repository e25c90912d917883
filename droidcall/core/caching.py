"""A cached property that is quick to fill. Before Python 3.12, that of functools takes a lock."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class Cached(Generic[_Value]):
    """A property whose value is worked out once, and then stands in the instance's `__dict__`."""

    def __init__(self, method: Callable[[Any], _Value]) -> None:
        self._method, self._name, self.__doc__ = method, method.__name__, method.__doc__

    def __get__(self, instance: Any, owner: Any = None) -> _Value:
        """Run the method. Asked of the class, it gives the property itself."""
        if instance is None:
            return self  # type: ignore[return-value]
        value = instance.__dict__[self._name] = self._method(instance)
        return value
