"""A scikit-learn pipeline whose coefficients must have the signs that an expert expects.

The data are scikit-learn's copy of the diabetes study of Efron, Hastie, Johnstone and Tibshirani
(2004). Its blood measures are so collinear that a free fit gives some of them surprising signs.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_diabetes
from sklearn.impute import SimpleImputer
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline

import boxenet as be

X, y = load_diabetes(return_X_y=True, scaled=False)
names = ["age", "sex", "bmi", "pressure", "cholesterol", "ldl", "hdl", "ratio", "ltg", "glucose"]

# For illustration: every measure may only do harm, except hdl, which may only help. Sex is free.
lower = [-np.inf if name in ("sex", "hdl") else 0 for name in names]
upper = [0 if name == "hdl" else np.inf for name in names]

fig, ax = plt.subplots(layout="constrained")
folds = KFold(5, shuffle=True, random_state=0)
effects = {}
for offset, name, bounds in [(-0.2, "free", {}), (0.2, "signed", {"lower": lower, "upper": upper})]:
    # With standardize=True the bounds stay in the units of X. A StandardScaler would move them.
    net = be.BoxElasticNetCV(l1_ratio=1.0, standardize=True, cv=folds, **bounds)
    pipeline = make_pipeline(SimpleImputer(), net)
    score = cross_val_score(pipeline, X, y, cv=folds).mean()
    effects[name] = pipeline.fit(X, y)[-1].coef_ * X.std(axis=0)
    label = f"{name}: R² = {score:.3f} on held-out rows"
    ax.barh(np.arange(len(names)) + offset, effects[name], height=0.4, label=label)

ax.set_yticks(range(len(names)), names)
ax.invert_yaxis()
ax.axvline(0, color="black", linewidth=0.8)
ax.set_xlabel("change in disease progression per standard deviation")
fig.legend(loc="outside upper center", ncols=2, frameon=False)
fig.savefig("sign_constraints.png", dpi=150)
print("Wrote sign_constraints.png")
