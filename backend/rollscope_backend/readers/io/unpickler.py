"""Reading a pickle without running it: an interpreter of the opcodes that build plain data.

The standard unpickler cannot be held to a size, even with `find_class` overridden: one memo index
or length in a ten-byte file makes it allocate gigabytes.
"""

import pickle
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from rollscope.errors import BadInputError

_NUMBER = rb"(?:K.|M..|J....|G.{8})"
_NUMBERS = re.compile(_NUMBER + rb"++", re.DOTALL)
_NUMBER_OPCODES = frozenset(b"KMJG")
_CONSTANTS = {pickle.NONE: None, pickle.NEWTRUE: True, pickle.NEWFALSE: False}
_EMPTY = {pickle.EMPTY_LIST: list, pickle.EMPTY_DICT: dict, pickle.EMPTY_SET: list}
_TUPLES = {pickle.EMPTY_TUPLE: 0, pickle.TUPLE1: 1, pickle.TUPLE2: 2, pickle.TUPLE3: 3}
# The width of each opcode's length or index.
_TEXTS = {pickle.SHORT_BINUNICODE: 1, pickle.BINUNICODE: 4, pickle.BINUNICODE8: 8}
_BYTES = {pickle.SHORT_BINBYTES: 1, pickle.BINBYTES: 4, pickle.BINBYTES8: 8, pickle.BYTEARRAY8: 8}
_PUTS = {pickle.BINPUT: 1, pickle.LONG_BINPUT: 4}
_GETS = {pickle.BINGET: 1, pickle.LONG_BINGET: 4}
_IGNORED = {pickle.PROTO: 1, pickle.FRAME: 8}
_DAMAGE = (ArithmeticError, AttributeError, LookupError, RecursionError, TypeError, ValueError)


@dataclass(frozen=True)
class Call:
    """What stands in for a global that a pickle may call."""

    function: Callable[..., Any]


@dataclass
class Unbuilt:
    """An object that is known only once its state arrives. `build` turns the state into it."""

    build: Callable[[Any], Any]
    memo_key: int | None = None


def unpickle(data: bytes, allowed: Mapping[str, Any], load_persistent: Callable[[Any], Any]) -> Any:
    """The value, with each global replaced by what `allowed` has under its dotted name.

    Sets come back as lists. Raises BadInputError for any other global, and for damage.
    """
    machine = _Machine(data, allowed, load_persistent)
    try:
        return machine.run()
    except _DAMAGE as error:
        cause = f"{type(error).__name__}: {str(error)[:200]}"
        raise BadInputError(f"the pickle is damaged near byte {machine.at:,} ({cause})") from None


class _Machine:
    def __init__(
        self, data: bytes, allowed: Mapping[str, Any], load_persistent: Callable[[Any], Any]
    ) -> None:
        self.at = 0
        self._data = data
        self._allowed = allowed
        self._load_persistent = load_persistent
        self._stack: list[Any] = []
        self._marks: list[int] = []
        self._memo: dict[int, Any] = {}

    def run(self) -> Any:
        while (opcode := self._take(1)) != pickle.STOP:
            if opcode[0] in _NUMBER_OPCODES:
                self._push_numbers()
            elif not (self._push_value(opcode) or self._fill(opcode) or self._use_global(opcode)):
                raise BadInputError(
                    f"the pickle has an instruction ({opcode.hex()}) at byte {self.at:,} "
                    "that plain data does not need, so it is not read"
                )
        return self._stack.pop()

    def _push_numbers(self) -> None:
        # Token ids are most of a dump. A run of nothing but numbers is safe to hand to C.
        run = _NUMBERS.match(self._data, self.at - 1)
        if run is None:
            raise ValueError("it ends too early")
        self.at = run.end()
        self._stack += pickle.loads(pickle.MARK + run[0] + pickle.LIST + pickle.STOP)

    def _push_value(self, opcode: bytes) -> bool:
        push = self._stack.append
        if opcode in _GETS:
            push(self._memo[self._integer(_GETS[opcode])])
        elif opcode in _PUTS or opcode == pickle.MEMOIZE:
            key = self._integer(_PUTS[opcode]) if opcode in _PUTS else len(self._memo)
            top = self._memo[key] = self._stack[-1]
            if isinstance(top, Unbuilt):
                top.memo_key = key
        elif opcode in _TEXTS:
            push(self._take(self._integer(_TEXTS[opcode])).decode("utf-8", "surrogatepass"))
        elif opcode in _CONSTANTS:
            push(_CONSTANTS[opcode])
        elif opcode in _EMPTY:
            push(_EMPTY[opcode]())
        elif opcode in _TUPLES:
            push(tuple(reversed([self._stack.pop() for _ in range(_TUPLES[opcode])])))
        elif opcode in _BYTES:
            push(self._take(self._integer(_BYTES[opcode])))
        elif opcode == pickle.LONG1:
            push(int.from_bytes(self._take(self._integer(1)), "little", signed=True))
        elif opcode in _IGNORED:
            self._take(_IGNORED[opcode])
        else:
            return False
        return True

    def _fill(self, opcode: bytes) -> bool:
        stack = self._stack
        if opcode == pickle.MARK:
            self._marks.append(len(stack))
        elif opcode in (pickle.TUPLE, pickle.FROZENSET):
            stack.append(tuple(self._pop_marked()))
        elif opcode in (pickle.APPEND, pickle.APPENDS, pickle.ADDITEMS):
            items = [stack.pop()] if opcode == pickle.APPEND else self._pop_marked()
            list.extend(stack[-1], items)
        elif opcode in (pickle.SETITEM, pickle.SETITEMS):
            items = [stack.pop(-2), stack.pop()] if opcode == pickle.SETITEM else self._pop_marked()
            dict.update(stack[-1], zip(map(_checked_key, items[::2]), items[1::2], strict=True))
        else:
            return False
        return True

    def _use_global(self, opcode: bytes) -> bool:
        stack = self._stack
        if opcode == pickle.GLOBAL:
            stack.append(self._global(self._line(), self._line()))
        elif opcode == pickle.STACK_GLOBAL:
            stack.append(self._global(stack.pop(-2), stack.pop()))
        elif opcode in (pickle.REDUCE, pickle.NEWOBJ):
            call, arguments = stack.pop(-2), stack.pop()
            if not isinstance(call, Call) or not isinstance(arguments, tuple):
                raise TypeError("it calls what cannot be called")
            stack.append(call.function(*arguments))
        elif opcode == pickle.BUILD:
            state, target = stack.pop(), stack[-1]
            # The state of anything else, such as a state dict's `_metadata`, is not needed.
            if isinstance(target, Unbuilt):
                stack[-1] = target.build(state)
                if target.memo_key is not None:
                    self._memo[target.memo_key] = stack[-1]
        elif opcode == pickle.BINPERSID:
            stack.append(self._load_persistent(stack.pop()))
        else:
            return False
        return True

    def _global(self, module: Any, name: Any) -> Any:
        dotted = ".".join((module, name))
        if dotted not in self._allowed:
            raise BadInputError(
                f"it holds a Python object ({dotted[:200]!r}), and loading one could run code. "
                "Save only dicts, lists, numbers, text, tensors and numpy arrays."
            )
        return self._allowed[dotted]

    def _pop_marked(self) -> list[Any]:
        start = self._marks.pop()
        items = self._stack[start:]
        del self._stack[start:]
        return items

    def _take(self, size: int) -> bytes:
        if size > len(self._data) - self.at:
            raise ValueError("it ends too early")
        self.at += size
        return self._data[self.at - size : self.at]

    def _integer(self, width: int) -> int:
        return int.from_bytes(self._take(width), "little")

    def _line(self) -> str:
        return self._take(self._data.index(b"\n", self.at) + 1 - self.at)[:-1].decode()


def _checked_key(key: Any) -> Any:
    """Hashing a deeply nested tuple overflows the C stack."""
    if isinstance(key, tuple) and any(isinstance(item, tuple) for item in key):
        raise TypeError("a dict has a nested tuple as a key")
    return key
