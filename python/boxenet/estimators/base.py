"""What scikit-learn asks of every regressor: checked input, `predict` and tags."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from boxenet._checks import Floats, numeric, reals
from boxenet.estimators.settings import Settings, flag, per_column
from boxenet.estimators.table import Matrix, Table
from boxenet.solvers import Solution, checked_matrix

_PRECISIONS = [np.float64, np.float32]
# From here on every double is a whole number.
_MOST_COPIES = 2.0**52


class BoxRegressor(RegressorMixin, BaseEstimator):
    """A linear model whose coefficients lie in a box."""

    _many_targets = False

    def predict(self, X: Matrix) -> Floats:
        """X @ coef_ + intercept_, for X of shape (n_samples, n_features)."""
        check_is_fitted(self, "coef_")
        X = validate_data(self, _screened("X", X), reset=False, accept_sparse=["csr", "csc"])
        return X @ self.coef_.T + self.intercept_

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = self._many_targets
        return tags

    def _read(
        self, X: Matrix, y: ArrayLike, sample_weight: ArrayLike | None, standardize: Any
    ) -> tuple[Table, Settings]:
        """Check the data and the shared parameters. Centring finds any NaN in X for nothing."""
        given = X
        X, target = validate_data(
            self,
            _screened("X", X),
            _screened("y", y),
            accept_sparse="csc",
            dtype=_PRECISIONS,
            ensure_all_finite=False,
            multi_output=True,
            y_numeric=True,
            skip_check_array=_ready(X, y),
        )
        if sp.issparse(target):
            raise ValueError("y is sparse: pass y.toarray()")
        if target.ndim == 2 and not self._many_targets:
            target = column_or_1d(target, warn=True)
        if sp.issparse(X):
            X = sp.csc_array(X, dtype=float)
        table = Table(X, reals("y", target), _row_weights(sample_weight, X.shape[0]))
        labels = getattr(self, "feature_names_in_", getattr(given, "columns", None))
        return table, self._settings(
            range(X.shape[1]) if labels is None else list(labels), standardize
        )

    def _settings(self, labels: Sequence[Hashable], standardize: Any) -> Settings:
        return Settings(
            lower=per_column("lower", self.lower, -np.inf, labels),
            upper=per_column("upper", self.upper, np.inf, labels),
            l1_weights=per_column("l1_weights", self.l1_weights, 1.0, labels, 0),
            l2_weights=per_column("l2_weights", getattr(self, "l2_weights", None), 1.0, labels, 0),
            total=getattr(self, "total", None),
            fit_intercept=flag("fit_intercept", self.fit_intercept),
            standardize=flag("standardize", standardize),
            tol=self.tol,
            max_iter=self.max_iter,
            n_jobs=self.n_jobs,
        )

    def _keep(self, solution: Solution, intercept: Floats | float) -> None:
        coef = np.array(solution.x.T)
        self.coef_ = coef[0] if coef.ndim == 2 and len(coef) == 1 else coef
        self.intercept_ = intercept
        self.gap_ = solution.gap
        self.converged_ = solution.converged
        # scikit-learn counts the pass that finds the starting point optimal.
        self.n_iter_ = np.maximum(solution.n_iter, 1)


def _ready(X: Any, y: Any) -> bool:
    """Whether scikit-learn's checks, which take longer than a small fit, would change nothing."""
    arrays = all(type(each) is np.ndarray and each.dtype == float for each in (X, y))
    return arrays and X.ndim == 2 and X.size > 0 and y.shape == X.shape[:1]


def _screened(name: str, value: Any) -> Any:
    """Refuse what scikit-learn would read without a word: masked entries and wild indices."""
    if sp.issparse(value) and value.dtype.kind != "c":
        try:
            checked_matrix(value)
        except ValueError as error:
            raise ValueError(f"{name} cannot be used: {error}") from None
    return numeric(name, value) if np.ma.isMaskedArray(value) else value


def _row_weights(sample_weight: ArrayLike | None, m: int) -> Floats | None:
    if sample_weight is None:
        return None
    weights = reals("sample_weight", sample_weight, 0)
    if weights.ndim and weights.shape != (m,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {m} rows")
    if not weights.any():
        raise ValueError("sample_weight is zero for every row")
    if not weights.ndim:
        return None
    # Only counts have a scale that matters. Others, such as likelihoods, may be near 1e-300.
    counts = weights.max() < _MOST_COPIES and not (weights % 1).any()
    return weights if counts else weights / weights.max()
