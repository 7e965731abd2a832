"""How many measurements does a compressed-sensing system need?

The signal has 2,000 entries, of which 5% are 1 and the rest 0. The goal is an error 20 dB below
the signal's power, with a sensing matrix that is calibrated to one part in a thousand in power.
"""

import matplotlib.pyplot as plt
import numpy as np

import boxenet as be

n, eps2 = 2000, 0.001
prior = be.priors.Bernoulli(0.05)
goal = prior.power / 100
snr_db = np.linspace(10, 40, 16)
boxes = {"no bounds": {}, "0 ≤ x ≤ 1": {"lower": 0, "upper": 1}}

fig, ax = plt.subplots(layout="constrained")
model = be.Model(prior, delta=1, snr=10 ** (snr_db / 10), eps2=eps2)  # delta is what we look for
for name, box in boxes.items():
    be.plot.curve(snr_db, n * be.required_delta(model, mse=goal, **box), label=name, ax=ax)
    noiseless = n * be.phase_transition(prior, **box)
    ax.axhline(noiseless, color=ax.lines[-1].get_color(), linestyle=":", linewidth=1)

# Size the system for 20 dB, and check it at its real size before building it.
box = boxes["0 ≤ x ≤ 1"]
delta = be.required_delta(be.Model(prior, delta=1, snr=100, eps2=eps2), mse=goal, **box)
system = be.Model(prior, delta=delta, snr=100, eps2=eps2)
best = be.tune(system, **box)
check = be.simulate(system, l1=best.l1, l2=best.l2, n=n, trials=10, seed=0, **box)
print(f"At 20 dB: {delta * n:.0f} measurements, with l1 = {best.l1:.4f} and l2 = {best.l2:.4f}")
print(f"mse: goal {goal:.2e}, simulated {check.mse.mean:.2e} ± {check.mse.stderr:.1e}")

ax.set(xlabel="SNR (dB)", ylabel="measurements needed", yscale="log")
ax.set_yticks([300, 500, 1000, 2000, 4000], ["300", "500", "1000", "2000", "4000"])
ax.minorticks_off()
ax.set_title("Dotted: exact recovery without noise")
fig.savefig("sensor_sizing.png", dpi=150)
print("Wrote sensor_sizing.png")
