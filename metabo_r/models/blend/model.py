"""The model that predicts: five members, stacked on their held-out fits and then calibrated."""

from dataclasses import dataclass

import numpy as np

from metabo_r.data.resampling import Design
from metabo_r.models.blend.forest import extra_trees
from metabo_r.models.blend.linear import Fits, focused_ridge, ridge, single_effects
from metabo_r.models.blend.loss import Loss
from metabo_r.models.blend.problem import Problem, pose
from metabo_r.models.blend.views import Views, fit_views
from metabo_r.models.portable import KernelModel, LinearModel, TreeModel, radial_kernel

MEMBERS = ("ridge", "focused ridge", "single effects", "radial ridge", "extra trees")
_USUAL_SHARES = np.full(len(MEMBERS), 1 / len(MEMBERS))
_MOST_LANDMARKS = 500
_RADIAL_WIDTH = 0.5
_ROWS_AT_ONCE = 500


@dataclass(frozen=True, kw_only=True, eq=False)
class BlendModel:
    """A model like those of `metabo_r.models.portable`, on prepared values.

    Attributes
    ----------
    shares
        The weight of each of `MEMBERS`. ``linear`` and ``radial`` already hold theirs.
    inner_score
        The balanced accuracy, or R², in the inner folds. The shares were fitted to those folds,
        so it is a little optimistic: it is for choosing among models, not for reporting.
    """

    columns: np.ndarray  # the order in which the views take the columns
    views: Views
    shares: np.ndarray
    linear: LinearModel  # the three linear members in one, on features and contrasts
    landmarks: np.ndarray  # training profiles
    gamma: float
    radial: LinearModel  # on the likeness to each landmark
    forests: tuple[TreeModel, ...]  # one for each output
    link: LinearModel
    inner_score: float

    def decision(self, x: np.ndarray) -> np.ndarray:
        """Log odds between equally common classes, or the expected number."""
        parts = np.array_split(x, len(x) // _ROWS_AT_ONCE + 1)
        return self.link.decision(np.concatenate([self._scores(rows) for rows in parts]))

    def used(self) -> np.ndarray:
        return np.arange(len(self.columns))

    def importance(self, columns: int) -> np.ndarray:
        """Each member spreads its share over the columns, by how much it leans on them."""
        linear = self.linear.importance(len(self.linear.weights))
        radial = np.sum(
            [
                KernelModel(
                    support=self.landmarks, weights=weights, intercept=0.0, gamma=self.gamma
                ).importance(columns + 1)
                for weights in self.radial.weights.T
            ],
            axis=0,
        )
        wide = len(linear) + columns + 1
        trees = np.sum([forest.importance(wide) for forest in self.forests], axis=0)
        amounts = _spread(self.shares[4], trees)
        amounts[: len(linear)] += _spread(self.shares[:3].sum(), linear)
        amounts[len(linear) :] += _spread(self.shares[3], radial)
        return self.views.to_features(amounts)[np.argsort(self.columns)]

    def _scores(self, x: np.ndarray) -> np.ndarray:
        seen = self.views(x.take(self.columns, axis=1))
        plain, profile = np.split(seen, [len(self.linear.weights)], axis=1)
        likeness = radial_kernel(profile, self.landmarks, self.gamma)
        trees = np.column_stack([forest.decision(seen) for forest in self.forests])
        return self.linear.decision(plain) + self.radial.decision(likeness) + self.shares[4] * trees


def fit_blend(
    values: np.ndarray, design: Design, rng: np.random.Generator, loss: Loss | None = None
) -> BlendModel:
    """Fit the blend to prepared training values. Only its trees draw from ``rng``."""
    problem, values = pose(values, design, loss)
    features, (views, seen) = values.shape[1], fit_views(values)
    del values  # on a large table, each copy counts
    forests, by_trees = extra_trees(seen, problem, rng)
    plain, profile = np.split(seen, [features + len(views.pairs)], axis=1)
    linear = linear_members(plain, features, problem)
    landmarks, gamma, radial = _radial_ridge(profile, problem)
    held_out = [*(member.held_out for member in linear), radial.held_out, by_trees]
    shares = problem.shares(held_out, _USUAL_SHARES)
    stacked = np.tensordot(shares, held_out, 1)
    link = problem.link(stacked)
    y, weights = problem.y[problem.scored], problem.weights[problem.scored]
    credit = design.outcome.credit(link.decision(stacked).reshape(len(y), -1), y, weights)
    return BlendModel(
        columns=problem.columns,
        views=views,
        shares=shares,
        linear=_on_all_rows(linear, shares[:3]),
        landmarks=landmarks,
        gamma=gamma,
        radial=_on_all_rows([radial], shares[3:4]),
        forests=forests,
        link=link,
        inner_score=float(np.average(credit, weights=weights)),
    )


def linear_members(plain: np.ndarray, features: int, problem: Problem) -> list[Fits]:
    """The first three `MEMBERS`. Only the sparse one may use the contrasts after the features."""
    contrasts = ((0, 0), (0, plain.shape[1] - features), (0, 0))
    dense = [member(plain[:, :features], problem) for member in (ridge, focused_ridge)]
    padded = [fits._replace(coefficients=np.pad(fits.coefficients, contrasts)) for fits in dense]
    return [*padded, single_effects(plain, problem)]


def _radial_ridge(profile: np.ndarray, problem: Problem) -> tuple[np.ndarray, float, Fits]:
    """Kernel ridge regression: exact in a short table, and by Nystrom's method in a tall one."""
    rows = np.linspace(0, len(profile) - 1, min(len(profile), _MOST_LANDMARKS)).round().astype(int)
    landmarks, gamma = profile[rows], _RADIAL_WIDTH / (profile.var(axis=0).sum() or 1)
    likeness = radial_kernel(profile, landmarks, gamma)
    squares, axes = np.linalg.eigh(likeness[rows])
    real = squares > 1e-8 * squares[-1]
    whitening = axes[:, real] / np.sqrt(squares[real])
    likeness = likeness @ whitening
    fits = ridge(likeness, problem)
    return landmarks, float(gamma), fits._replace(coefficients=whitening @ fits.coefficients)


def _on_all_rows(members: list[Fits], shares: np.ndarray) -> LinearModel:
    return LinearModel(
        weights=np.tensordot(shares, [member.coefficients[-1] for member in members], 1),
        intercept=shares @ [member.intercepts[-1] for member in members],
    )


def _spread(share: float, amounts: np.ndarray) -> np.ndarray:
    return share * amounts / (amounts.sum() or 1)
