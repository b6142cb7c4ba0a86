"""Makes loops end. Those that count towards a limit, as `for` does, get a bound on their trips."""

from gpuarr._vectorize._loops import Lap, Loop
from gpuarr._vectorize._routine import INT, Builder, Register

_RISES_TO = {"less": True, "less_equal": True, "greater": False, "greater_equal": False}


def _terms(register: Register) -> list[Register] | None:
    """Scalars and parameters whose sizes add up to at least the register's."""
    if register.op in ("scalar", "load"):
        return [register]
    if register.op not in ("add", "subtract", "negative", "cast"):
        return None
    terms: list[Register] = []
    for operand in register.operands:
        if (more := _terms(operand)) is None:
            return None
        terms += more
    return terms


def _step_from(counter: Register, register: Register) -> int | None:
    """The constant by which the register exceeds the counter."""
    if register is counter:
        return 0
    if register.op not in ("add", "subtract") or register.operands[1].op != "scalar":
        return None
    before = _step_from(counter, register.operands[0])
    return (
        None
        if before is None
        else before + int(register.operands[1].detail) * (1 if register.op == "add" else -1)
    )


def _limit(counter: Register, lap: Lap, rises: bool) -> list[Register] | None:
    step = _step_from(counter, lap.values.get(counter, counter))
    if not step or (step > 0) != rises:
        return None
    for mask in lap.mask.ancestors():
        test = mask.condition
        if test is None or test.op not in _RISES_TO:
            continue
        left, right = test.operands
        for counted, limit, below in (
            (left, right, _RISES_TO[test.op]),
            (right, left, not _RISES_TO[test.op]),
        ):
            if _step_from(counter, counted) is not None and (below == mask.wanted) == rises:
                return _terms(limit)
    return None


def _trip_bound(laps: list[Lap]) -> list[Register] | None:
    """Scalars and parameters whose sizes add up to the most trips, or None if there is no bound."""
    if not laps:
        return []
    for counter in laps[0].values:
        for rises in (True, False) * (counter.dtype.kind == "i" and counter.dtype.itemsize == 8):
            parts = [_terms(counter.operands[0]), *(_limit(counter, lap, rises) for lap in laps)]
            if None not in parts:
                return [*dict.fromkeys(term for part in parts for term in part or ())]
    return None


class Trips:
    def __init__(self, builder: Builder, interrupt_flag: int | None) -> None:
        """With the number of a parameter that is the flag's address, loops end on Ctrl-C."""
        self.builder = builder
        # See _trip_bound.
        self.bounds: list[list[Register] | None] = []
        self._flag = None if interrupt_flag is None else builder.parameter(interrupt_flag, INT)
        self._ticks = builder.variable(builder.scalar(1, INT), INT)

    def note(self, loop: Loop) -> None:
        self.bounds.append(_trip_bound(loop.laps))

    def end_lap(self, loop: Loop) -> None:
        builder = self.builder
        # An element that has failed holds no values that could be trusted to end the loop.
        if builder.failures:
            loop.stop(builder.either(builder.failures))
        # The count stands still once the flag is seen, so that the outer loops see it too.
        if self._flag:
            loop.stop(builder.apply("interrupted", INT, self._flag, self._ticks))
            later = builder.apply("add", INT, self._ticks, builder.scalar(1, INT))
            builder.assign(self._ticks, later, loop.running)
