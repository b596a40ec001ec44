import itertools

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from hgmf.nn import TextGrounding
from hgmf.nn.encoders.encoding import Draft, Supervision
from hgmf.nn.grounding.sentences import END, within
from hgmf.nn.grounding.text_grounding import SENTENCES, VECTORS, reward_loss
from hgmf.tasks import Multiclass, Multilabel, Regression

CLASSES = torch.arange(12) % 3
PER_CLASS = torch.tensor([[2, 3, END, END, END], [2, 4, 5, 6, END], [7, END, END, END, END]])
NAMES = {f"grounding_{name}" for name in ("auxiliary", "distance", "word", "reward", "sentence")}
both_encoders = pytest.mark.parametrize("text_channels", [6, None], ids=["pretrained", "self-supervised"])


def make(task=None, text_channels=6, **options):
    torch.manual_seed(0)
    return TextGrounding(4, task or Multiclass(3), 8, 5, text_channels, channels=16, **options)


def batch(rows=12):
    torch.manual_seed(1)
    classes = CLASSES[:rows]
    side = {SENTENCES: PER_CLASS[classes], VECTORS: torch.randn(3, 6)[classes]}
    supervision = Supervision(torch.arange(rows), torch.ones(rows, dtype=bool), torch.eye(3)[classes], side)
    return (torch.eye(3, 4)[classes] + 0.1 * torch.randn(rows, 4)).requires_grad_(), supervision


def losses(stage, features, supervision, seed=2):
    torch.manual_seed(seed)
    return stage.losses(
        Draft([], torch.ones(len(features), 1, dtype=bool), [], features=features), supervision
    )


def reached(loss, module):
    gradients = torch.autograd.grad(loss, list(module.parameters()), allow_unused=True, retain_graph=True)
    return any(gradient is not None and gradient.any() for gradient in gradients)


@both_encoders
def test_zero_weights_give_the_backbone_exactly_the_plain_gradient(text_channels):
    x, supervision = batch()
    backbone, head = nn.Linear(4, 4), nn.Linear(4, 3)

    def gradient(stage):
        features = backbone(x)
        extra = sum(losses(stage, features, supervision).values()) if stage else 0
        return torch.autograd.grad(F.cross_entropy(head(features), CLASSES) + extra, backbone.weight)[0]

    assert torch.equal(gradient(make(None, text_channels, align_weight=0, explain_weight=0)), gradient(None))
    assert not torch.allclose(gradient(make(None, text_channels)), gradient(None))


def test_the_reward_trains_the_generator_and_never_the_sentence_classifier():
    stage = make()
    found = losses(stage, *batch())
    assert reached(found["grounding_reward"], stage.generator)
    assert not reached(found["grounding_reward"], stage.judge)
    assert reached(found["grounding_sentence"], stage.judge)


def test_neither_side_of_the_distance_is_detached():
    stage = make(text_channels=None)
    distance = losses(stage, *batch())["grounding_distance"]
    assert reached(distance, stage.embedder.feature_projection)
    assert reached(distance, stage.embedder.text_projection)
    assert reached(distance, stage.generator.first)


@both_encoders
def test_tokens_after_the_end_affect_no_loss(text_channels):
    stage = make(None, text_channels)
    features, supervision = batch()
    expected = losses(stage, features, supervision)
    longer = F.pad(supervision.side[SENTENCES], (0, 3))
    supervision.side[SENTENCES] = torch.where(within(longer), longer, torch.randint(8, longer.shape))
    torch.testing.assert_close(losses(stage, features, supervision), expected, atol=0, rtol=0)


def test_the_word_loss_is_a_mean_over_real_tokens():
    stage = make()
    nn.init.zeros_(stage.generator.head.weight)
    bias = stage.generator.head.bias.detach().log_softmax(0)
    expected = -bias[[2, 3, END, 2, 4, 5, 6, END, 7, END]].mean()
    torch.testing.assert_close(losses(stage, *batch())["grounding_word"], expected)


def test_each_weight_scales_all_of_its_losses():
    plain = losses(make(), *batch())
    scaled = losses(make(align_weight=2, explain_weight=0.1), *batch())
    factors = {"auxiliary": 2, "distance": 2, "word": 0.1, "reward": 0.1, "sentence": 0.1}
    for name, factor in factors.items():
        torch.testing.assert_close(scaled[f"grounding_{name}"], factor * plain[f"grounding_{name}"])


def test_the_reward_baseline_leaves_the_expected_gradient_unchanged():
    logits = torch.tensor([0.3, -1.0, 0.5], requires_grad=True)
    reward, p = torch.tensor([0.9, 0.2, 0.6]), logits.softmax(0)
    draws = torch.tensor(list(itertools.product(range(3), repeat=3)))
    estimate = sum(p[draw].prod().detach() * reward_loss(p[draw].log(), reward[draw]) for draw in draws)
    exact = torch.autograd.grad(-(p * reward).sum(), logits, retain_graph=True)
    torch.testing.assert_close(torch.autograd.grad(estimate, logits), exact)
    assert reward_loss(p.log(), torch.ones(3)) == 0


@both_encoders
def test_unlabelled_rows_affect_no_loss(text_channels):
    stage = make(None, text_channels)
    features, supervision = batch()
    supervision.labelled[8:] = False
    side = {name: tensor[:8] for name, tensor in supervision.side.items()}
    first = Supervision(*(tensor[:8] for tensor in supervision[:3]), side)
    torch.testing.assert_close(losses(stage, features, supervision), losses(stage, features[:8], first))
    supervision.labelled[:] = False
    assert losses(stage, features, supervision) == {}


@both_encoders
def test_rows_without_text_enter_only_the_auxiliary_loss(text_channels):
    features, supervision = batch()
    supervision.side[SENTENCES][:5] = END
    supervision.side[VECTORS][:5] = torch.nan
    found = losses(make(None, text_channels), features, supervision)
    auxiliary = found.pop("grounding_auxiliary")
    assert torch.autograd.grad(auxiliary, features, retain_graph=True)[0].any(1).all()
    assert torch.autograd.grad(sum(found.values()), features)[0].any(1).tolist() == [False] * 5 + [True] * 7
    supervision.side[SENTENCES][:] = END
    assert set(losses(make(None, text_channels), features, supervision)) == {"grounding_auxiliary"}


def test_the_generator_trains_on_a_bounded_share_of_the_batch():
    features, supervision = batch()
    word = losses(make(generator_rows=5), features, supervision)["grounding_word"]
    assert torch.autograd.grad(word, features)[0].any(1).sum() == 5


@both_encoders
@pytest.mark.parametrize("kind", [Multiclass, Multilabel, Regression])
@pytest.mark.parametrize("rows", [1, 12])
def test_every_task_and_batch_size_has_five_finite_scalar_losses(text_channels, kind, rows):
    task = kind(3)
    task.partition(torch.eye(3)[CLASSES])
    found = losses(make(task, text_channels), *batch(rows))
    assert set(found) == NAMES
    assert all(loss.ndim == 0 and loss.isfinite() for loss in found.values())


@pytest.mark.parametrize("kind", [Multiclass, Multilabel, Regression])
def test_training_teaches_the_generator_the_sentence_of_each_prediction(kind):
    features, supervision = batch()
    task = kind(3)
    task.partition(supervision.target)
    stage = make(task, text_channels=None)
    optimiser = torch.optim.Adam(stage.parameters(), 0.03)
    for step in range(60):
        optimiser.zero_grad()
        sum(losses(stage, features, supervision, step).values()).backward()
        optimiser.step()
    assert torch.equal(stage.write(features, 0.7 * supervision.target + 0.1), PER_CLASS[CLASSES])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"text_channels": None, "explain_weight": 0}, "self-supervised encoder needs"),
        ({"align_weight": -1}, "align_weight must be a finite number of at least 0"),
        ({"generator_rows": 0}, "at least 1"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        make(**options)


def test_writing_needs_the_generator():
    with pytest.raises(ValueError, match="no sentence generator"):
        make(explain_weight=0).write(torch.zeros(1, 4), torch.ones(1, 3))
