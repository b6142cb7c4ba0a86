"""Cleans a simulated pulse recording of mains hum, drift and noise, counts its beats, and plots it.

The recording stays on the device. Only what the plot shows is downloaded.
"""

import argparse
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import gpuarr as ga
from gpuarr import signal

RATE, BEATS_A_SECOND, MAINS = 1000, 1.2, 50
SHOWN_SECONDS = 5


def recording(seconds: int) -> tuple[ga.ndarray, ga.ndarray]:
    t = ga.arange(seconds * RATE) / RATE
    beats = ga.exp(-((signal.sawtooth(2 * np.pi * BEATS_A_SECOND * t) / 0.06) ** 2))
    hum, drift = 0.8 * ga.sin(2 * np.pi * MAINS * t), 2 * ga.sin(0.3 * t)
    return t, beats + hum + drift + ga.random.default_rng(0).normal(0, 0.2, len(t))


def plot(path: Path, t: ga.ndarray, traces: dict[str, ga.ndarray], peaks: ga.ndarray) -> None:
    figure = Figure((9, 6), layout="constrained")
    in_time, in_frequency = figure.subplots(2)
    shown = slice(SHOWN_SECONDS * RATE)
    for name, trace in traces.items():
        in_time.plot(t[shown].to_host(), trace[shown].to_host(), label=name, linewidth=0.8)
        frequencies, power = signal.welch(trace, RATE, nperseg=4096)
        in_frequency.loglog(frequencies[1:].to_host(), power[1:].to_host())
    early = peaks[peaks < shown.stop]
    in_time.plot(t[early].to_host(), traces["filtered"][early].to_host(), "k.", label="beats")
    in_time.set(xlabel="seconds")
    in_time.legend(loc="upper left")
    in_frequency.set(xlabel="Hz", ylabel="power density", ylim=(1e-9, None))
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=3600, help="the recording's length")
    parser.add_argument("--plot", type=Path, default=Path("filtering.png"))
    options = parser.parse_args()
    if options.seconds < SHOWN_SECONDS:
        parser.error(f"the recording must last {SHOWN_SECONDS} seconds or more")
    if not options.plot.parent.is_dir():
        parser.error(f"there is no folder {options.plot.parent} for the plot")

    t, raw = recording(options.seconds)
    band_pass = signal.butter(6, [0.5, 20], "bandpass", fs=RATE, output="sos")
    filtered = signal.sosfiltfilt(band_pass, raw, padtype="even", padlen=RATE)
    peaks, _ = signal.find_peaks(filtered, height=0.5, distance=0.3 * RATE)
    per_minute = 60 * len(peaks) / options.seconds
    print(f"on {raw.device}: found {len(peaks)} beats, {per_minute:.1f} a minute")
    plot(options.plot, t, {"raw": raw, "filtered": filtered}, peaks)
    print(f"the plot is in {options.plot}")


if __name__ == "__main__":
    main()
