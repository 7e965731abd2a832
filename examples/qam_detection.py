"""16-QAM detection at a receiver whose channel estimate is imperfect.

The transmitted symbols lie in a known square, and telling the detector so lowers its error. The
lines are predictions, and the points are counted on random complex channels. The theory holds for
many antennas: with 64, the rarest errors are several times more frequent than it says.
"""

import matplotlib.pyplot as plt
import numpy as np

import boxenet as be

receivers, transmitters, frames = 80, 64, 100
eps2 = 0.002  # the share of the channel estimate that is error
snr_db = np.arange(10, 25, 2)

# Each axis of square 16-QAM is 4-PAM, so a complex problem is a real one of twice the size.
prior = be.priors.PAM(4)
levels = prior.values
model = be.Model(prior, delta=receivers / transmitters, snr=10 ** (snr_db / 10), eps2=eps2)
rng = np.random.default_rng(0)


def complex_normal(variance, *shape):
    return np.sqrt(variance / 2) * (rng.normal(size=shape) + 1j * rng.normal(size=shape))


def nearest(x):
    return levels[np.abs(x[..., None] - levels).argmin(axis=-1)]


channel, error = complex_normal(1 / transmitters, 2, frames, receivers, transmitters)
estimate = np.sqrt(1 - eps2) * channel + np.sqrt(eps2) * error
real, imaginary = rng.choice(levels, (2, frames, transmitters))
sent = real + 1j * imaginary
noise = complex_normal(2, frames, receivers)  # a symbol's power is 2

fig, ax = plt.subplots(layout="constrained")
predicted, measured = {}, {}
for name, edge in [("box", levels.max()), ("no box", np.inf)]:
    best = be.tune(model, l1=0, lower=-edge, upper=edge, metric="symbol_error")
    predicted[name] = 1 - (1 - best.prediction.symbol_error) ** 2
    measured[name] = []
    for snr, l2 in zip(model.snr, best.l2, strict=True):
        received = np.einsum("fmn,fn->fm", channel, sent) + noise / np.sqrt(snr)
        A, y = be.to_real(estimate, received)
        x = be.solve(A, y, l2=l2, lower=-edge, upper=edge).x  # all frames in one call
        measured[name].append(np.mean(be.to_complex(nearest(x), axis=1) != sent))
    be.plot.curve(snr_db, predicted[name], metric="symbol_error", label=name, ax=ax)
    ax.plot(snr_db, measured[name], "o", color=ax.lines[-1].get_color())

ax.set(yscale="log", xlabel="SNR (dB)")
ax.set_title(f"16-QAM, {receivers} × {transmitters} antennas. Lines: theory. Points: counted")
fig.savefig("qam_detection.png", dpi=150)
print("Wrote qam_detection.png")
