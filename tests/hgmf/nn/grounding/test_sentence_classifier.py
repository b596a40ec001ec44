import torch

from hgmf.nn import SentenceClassifier
from hgmf.nn.grounding.sentences import END


def test_each_sentence_is_judged_as_if_alone_and_unpadded():
    torch.manual_seed(0)
    judge = SentenceClassifier(num_words=6, num_classes=3, channels=4)
    sentences = torch.tensor([[5, END, 4, 3], [2, 3, 4, 5], [5, END, 4, 3], [2, 2, END, END]])
    for logits, sentence, length in zip(judge(sentences), sentences, [2, 4, 2, 3]):
        _, (state, _) = judge.lstm(judge.embedding(sentence[:length]))
        torch.testing.assert_close(logits, judge.head(state[0]))
