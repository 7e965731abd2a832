"""Which materials make up each pixel of a hyperspectral image?

A pixel's spectrum is a mixture of a library's spectra, in shares that are non-negative and sum to
one. The scene is made up here, so that the true shares are known.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.special import softmax

import boxenet as be

bands, materials, side = 120, 40, 64
present = [3, 17, 28]
rng = np.random.default_rng(0)

# Smooth positive spectra, which resemble one another as real ones do.
library = np.exp(2 * gaussian_filter(rng.normal(size=(bands, materials)), (4, 0))) / 3
truth = np.zeros((materials, side, side))
truth[present] = softmax(50 * gaussian_filter(rng.normal(size=(3, side, side)), (0, 6, 6)), axis=0)
pixels = library @ truth.reshape(materials, -1) + rng.normal(0, 0.02, (bands, side * side))

# One call solves every pixel.
solution = be.solve(library, pixels, lower=0, total=1)
shares = solution.x.reshape(truth.shape)
unbounded = np.linalg.lstsq(library, pixels, rcond=None)[0].reshape(truth.shape)
print(f"{solution.converged.sum()} of {side * side} pixels certified")

fig, axes = plt.subplots(3, 3, figsize=(7, 6.5), layout="constrained")
maps = {"true": truth, "bounded, summing to 1": shares, "least squares": unbounded}
for row, (name, values) in zip(axes, maps.items(), strict=True):
    for ax, material in zip(row, present, strict=True):
        image = ax.imshow(values[material], vmin=0, vmax=1)
        ax.set(xticks=[], yticks=[])
    row[0].set_ylabel(name)
for ax, material in zip(axes[0], present, strict=True):
    ax.set_title(f"material {material}")
fig.colorbar(image, ax=axes, label="share", shrink=0.6)
fig.savefig("spectral_unmixing.png", dpi=150)
print("Wrote spectral_unmixing.png")
