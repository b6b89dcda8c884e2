"""The Word Mover's Distance (Kusner et al. 2015)."""

import numpy as np

from fw2v.types import Floats


def movers_distance(first: Floats, second: Floats) -> float:
    """Return the least cost of moving one set of equally weighted vectors onto another.

    :param first: The vectors to move, as rows.
    :param second: The vectors to move them onto.
    """
    from scipy import optimize, sparse, spatial

    sources, supply = np.unique(first, axis=0, return_counts=True)
    sinks, demand = np.unique(second, axis=0, return_counts=True)
    # The unknowns are the flows from each source to each sink. These two matrices sum them.
    sent = sparse.kron(sparse.eye(len(sources)), np.ones((1, len(sinks))))
    received = sparse.kron(np.ones((1, len(sources))), sparse.eye(len(sinks)))
    mass = np.append(supply / len(first), demand / len(second))
    costs = spatial.distance.cdist(sources, sinks).ravel()
    solution = optimize.linprog(costs, A_eq=sparse.vstack([sent, received]), b_eq=mass)
    return float(solution.fun)
