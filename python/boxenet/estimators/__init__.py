"""Regression with bounded coefficients, in scikit-learn's conventions."""

from boxenet.estimators.elastic_net import BoxElasticNet
from boxenet.estimators.elastic_net_cv import BoxElasticNetCV
from boxenet.estimators.reweighted import ReweightedLasso

__all__ = ["BoxElasticNet", "BoxElasticNetCV", "ReweightedLasso"]
