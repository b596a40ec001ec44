import itertools

import pytest
import torch

from hgmf.nn import ExplanationGenerator
from hgmf.nn.grounding.sentences import END, UNKNOWN, within


@pytest.fixture
def generator():
    torch.manual_seed(0)
    generator = ExplanationGenerator(num_words=4, condition_channels=3, channels=5, max_length=3)
    for parameter in generator.parameters():
        torch.nn.init.normal_(parameter)
    return generator.requires_grad_(False)


def test_teacher_forcing_matches_a_word_by_word_reference(generator):
    sentences = torch.tensor([[2, 3, END], [3, END, 2], [2, 3, END], [3, 3, 2]])
    condition = torch.randn(4, 3)
    log_p, vectors = generator(sentences, condition)
    for row, length in enumerate([3, 2, 3, 3]):
        previous, first, second, expected = END, None, None, torch.zeros(3)
        for step, word in enumerate(sentences[row, :length]):
            h1, first = generator.first(generator.embedding.weight[previous][None], first)
            h2, second = generator.second(torch.cat([h1[0], condition[row]])[None], second)
            expected[step], previous = generator.head(h2[0]).log_softmax(0)[word], word
        torch.testing.assert_close(log_p[row], expected)
        torch.testing.assert_close(vectors[row], h1[0])


def test_samples_follow_the_distribution_that_teacher_forcing_scores(generator):
    every = torch.tensor(list(itertools.product(range(4), repeat=3)))
    every = (every * within(every)).unique(dim=0)
    condition = torch.randn(1, 3)
    expected = generator(every, condition.expand(len(every), -1))[0].sum(1).exp()
    drawn = generator.generate(condition.expand(20_000, -1), sample=True)
    observed = (drawn[:, None] == every).all(-1).float().mean(0)
    assert expected.sum() == pytest.approx(1)
    assert observed.sum() == pytest.approx(1)
    torch.testing.assert_close(observed, expected, atol=0.012, rtol=0)


def test_greedy_sentences_are_never_empty_and_hold_only_known_words(generator):
    generator.head.bias[[END, UNKNOWN]] = torch.tensor([50.0, 100.0])
    sentences = generator.generate(torch.randn(6, 3))
    assert (sentences[:, 0] > UNKNOWN).all()
    assert (sentences[:, 1:] == END).all()


def test_a_greedy_sentence_is_the_same_alone_and_in_a_batch(generator):
    condition = 3 * torch.randn(12, 3)
    alone = torch.cat([generator.generate(row[None]) for row in condition])
    assert torch.equal(generator.generate(condition), alone)
