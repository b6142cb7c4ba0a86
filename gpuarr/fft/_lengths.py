"""Lengths that transform quickly."""

import functools
import operator


@functools.lru_cache(maxsize=256)
def _odd_smooth_numbers(bits: int, real: bool) -> tuple[int, ...]:
    """Those of at most so many bits, with no prime factor above SciPy's largest radix."""
    numbers = [1]
    for prime in (3, 5) if real else (3, 5, 7, 11):
        # The loop goes on to the multiples that it appends.
        for number in numbers:
            if (number * prime).bit_length() <= bits:
                numbers.append(number * prime)
    return tuple(numbers)


@functools.lru_cache(maxsize=256)
def _next_smooth(target: int, real: bool) -> int:
    odd = _odd_smooth_numbers(target.bit_length() + 1, real)
    return min(number << ((target - 1) // number).bit_length() for number in odd) if target else 0


def _checked(function: str, target: int) -> int:
    if not 0 <= (target := operator.index(target)) < 2**62:
        raise ValueError(f"{function}: the target must be from 0 to 2**62, not {target}")
    return target


def next_fast_len(target: int, real: bool = False) -> int:
    """The least length from `target` up whose prime factors are at most 11, or 5 if `real`."""
    return _next_smooth(_checked("next_fast_len", target), bool(real))


def prev_fast_len(target: int, real: bool = False) -> int:
    """The greatest length up to `target` whose prime factors are at most 11, or 5 if `real`."""
    target = _checked("prev_fast_len", target)
    odd = [n for n in _odd_smooth_numbers(target.bit_length(), bool(real)) if n <= target]
    return max((number << (target // number).bit_length() - 1 for number in odd), default=0)
