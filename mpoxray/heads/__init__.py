"""Classifiers on standardised features. Each is fitted its own way, and predicts through tensor operations."""

from mpoxray.heads import blend, cnn, dense, forest, knn, linear, lstm, mlp, svm
from mpoxray.heads.base import Formula, Head

HEADS: dict[str, Head] = {
    "linear": linear.HEAD,
    "svm": svm.HEAD,
    "knn": knn.HEAD,
    "forest": forest.HEAD,
    "mlp": mlp.HEAD,
    "cnn": cnn.HEAD,
}
FORMULAS: dict[str, Head | Formula] = {**HEADS, "blend": blend.FORMULA, "dense": dense.FORMULA, "lstm": lstm.FORMULA}
