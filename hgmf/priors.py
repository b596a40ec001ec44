"""What the model assumes before it sees a label."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Priors:
    """The model's priors, which serve as they stand when labels are too few to move them.

    Pass ``priors=Priors(...)`` to an estimator for an ablation. They act in ``fit`` alone: a fitted part
    keeps whatever its predictions depend on. Each ``*_spread`` is the deviation of a Gaussian prior, and
    0 holds that weight at its prior.

    Attributes:
        reliability: Whether cells are checked, and those that seem faulty or foreign are set aside.
        whitening: Whether the leading principal axes of a kernel's inputs are evened out.
        inverse_length: The inverse length scale of the kernel, for inputs of mean squared norm 1.
        penalty: The ridge penalty where leave-one-out error has little to say.
        penalties: Those that leave-one-out error chooses among.
        joint_weight: The weight of the kernel on all modalities side by side; one modality's is 1.
        column_curves: Whether that kernel may learn a curve for each column, on narrow data with many labels.
        sparse_shares: The share of the sparse source, against 1 for the kernel: in general, and where few
            classes have more columns than labels. Zeros leave it out.
        sparse_penalty: Its ridge penalty.
        selection: A column's prior variance there is its relevance to this power.
        selected_distance: How much more a wide modality's selected columns count in seeking neighbours than
            all its columns do.
        tree_share: The share of the trees. Zero leaves them out.
        trees: Their number, over all folds.
        leaf_size: The fewest rows in a leaf, as a multiple of the square root of the number of labels.
        tried_columns: The share of the columns that each split tries.
        link_share: The share of the source that diffuses along the user's relations. Zero leaves it out.
        link_terms: The weights of its regression and of its spread labels.
        link_own_weight: That of one relation by itself, against 1 for their mixture.
        link_damping: The chance that its walk over features goes on.
        link_loop: What that walk adds to each node's degree.
        link_penalty: The ridge penalty of its regression.
        link_self_training_penalty: That of its refit to beliefs.
        link_label_damping: The chance that its walk over labels goes on.
        link_label_floor: The weight of spread labels, against the mean, at which they count half.
        link_gates: As ``gates``, for each of the user's relations.
        tolerated_shift: How far the unlabelled samples' mean may lie from the labelled ones', against the
            spread between classes, before they are left out of learning.
        tolerated_novelty: Likewise, the share of them that may be unlike any labelled sample.
        max_correction: How far the intercept may move from the prior, with few labels and with plenty.
        rounds: The least number of rounds of belief passing, with or without a graph.
        self_training: The share of the evidence that comes from refitting to beliefs, when every row is
            labelled and when none is. ``None`` turns self-training off.
        self_training_penalty: The ridge penalty of that refit.
        discount: A sample's evidence is divided by its number of modalities to this power.
        growth: Its votes are multiplied by its number of hyperedges to this power.
        gates: The weights of the neighbours' beliefs, their features, the short walk and the long walk.
        small_class_gates: The same where classes are smaller than hyperedges.
        walk_lengths: The number of steps of those two walks.
        edge_weights: The log of an edge's attention is linear, with these weights, in its distance against
            the rest of its hyperedge, its distance, its source's hubness, and whether its block is joint.
        attention: Whether MBGAT's attention is learnt, rather than left at that prior.
        scale_spread: Of the log of the factor on all scores.
        share_spread: Of the shares of labels and beliefs.
        source_spread: Of the log of a source's share among the sources.
        joint_spread: Of the log of the weight of a term that reads several modalities.
        exponent_spread: Of ``discount`` and ``growth``.
        gate_spread: Of each gate.
        link_gate_spread: Of each gate of the user's relations.
        attention_spread: Of MBGAT's attention vectors.
        edge_spread: Of its weights on edge attributes.
    """

    reliability: bool = True
    whitening: bool = True
    inverse_length: float = 0.7
    penalty: float = 0.1
    penalties: tuple[float, ...] = (0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 30.0)
    joint_weight: float = 0.3
    column_curves: bool = True

    sparse_shares: tuple[float, float] = (0.3, 2.0)
    sparse_penalty: float = 6.0
    selection: float = 1.0
    selected_distance: float = 4.0
    tree_share: float = 1.0
    trees: int = 240
    leaf_size: float = 0.12
    tried_columns: float = 0.2

    link_share: float = 4.0
    link_terms: tuple[float, float] = (2.5, 0.08)
    link_own_weight: float = 0.2
    link_damping: float = 0.85
    link_loop: float = 0.5
    link_penalty: float = 2.0
    link_self_training_penalty: float = 5.0
    link_label_damping: float = 0.9
    link_label_floor: float = 0.2
    link_gates: tuple[float, ...] = (0.0, 0.0, 0.0, 0.0)

    tolerated_shift: float = 0.18
    tolerated_novelty: float = 0.05
    max_correction: tuple[float, float] = (0.4, 2.0)
    rounds: int = 3
    self_training: tuple[float, float] | None = (0.2, 0.9)
    self_training_penalty: float = 0.3

    discount: float = 0.2
    growth: float = 0.3
    gates: tuple[float, ...] = (0.4, 0.0, 0.4, -0.4)
    small_class_gates: tuple[float, ...] = (0.4, 0.0, 0.4, -1.3)
    walk_lengths: tuple[int, int] = (2, 6)
    edge_weights: tuple[float, ...] = (-3.0, 0.0, -0.5, 0.0)
    attention: bool = True

    scale_spread: float = 1.0
    share_spread: float = 0.3
    source_spread: float = 0.8
    joint_spread: float = 0.75
    exponent_spread: float = 0.3
    gate_spread: float = 0.3
    link_gate_spread: float = 0.12
    attention_spread: float = 0.2
    edge_spread: float = 0.7
