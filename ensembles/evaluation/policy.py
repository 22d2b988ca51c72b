"""Which estimate of its error a learner can be given."""

from ensembles.learners import DecisionJungle, GradientBoosting, Learner, RandomForest

# With fewer out-of-bag votes on a row, the estimate describes a much smaller and worse ensemble.
VOTES_NEEDED = 15


def can_estimate_out_of_bag(learner: Learner, n_units: int) -> bool:
    """Whether its members leave enough of these rows, or groups, out. If not, it is cross-validated."""
    if isinstance(learner, DecisionJungle) and learner.max_model_bytes is not None:
        return False  # the number of its members is not known until it is grown
    if isinstance(learner, GradientBoosting):
        return True  # each row gets one vote, but from a whole sequence, which is nearly as good as the model
    votes_a_row = learner.n_members * learner.sampling.held_out_share(n_units)
    if learner.algorithm == RandomForest.algorithm:
        return votes_a_row > 0  # a forest's own measure, reported with its coverage however few the trees
    return votes_a_row > VOTES_NEEDED


def members_voting_on_a_row(learner: Learner, n_units: int) -> range:
    """As many members as vote on a row out of bag, for a forward estimate that differs in time alone."""
    return range(max(round(learner.n_members * learner.sampling.held_out_share(n_units)), 1))
