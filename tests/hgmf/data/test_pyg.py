import numpy as np
import pandas as pd
import torch
from torch_geometric.data import Data, HeteroData

from hgmf import MultimodalData

PATH = torch.tensor([[0, 1, 2], [1, 2, 3]])


def test_a_data_object_gives_features_labels_links_and_a_split():
    x = torch.tensor([[0.0], [1.0], [torch.nan], [3.0]])
    mask = torch.tensor([True, True, False, False])
    data = MultimodalData(Data(x, PATH, y=torch.tensor([0, 1, -1, 1]), train_mask=mask, val_mask=~mask))
    assert data.present[:, 0].tolist() == data.y.notna().tolist() == [True, True, False, True]
    assert data.meta["split"].tolist() == ["train", "train", "test", "test"]
    assert data.links["edges"].step.degree.tolist() == [1, 2, 2, 1]
    assert data[1:].links["edges"].step.degree.tolist() == [1, 2, 1]


def test_nodes_of_other_types_become_hyperedges_and_mirrors_count_once():
    graph = HeteroData()
    graph["paper"].y, graph["paper"].num_nodes, graph["author"].num_nodes = torch.tensor([0, 1, 0, 1]), 4, 1
    graph["paper", "cites", "paper"].edge_index = PATH
    graph["author", "writes", "paper"].edge_index = torch.tensor([[0, 0], [0, 3]])
    graph["paper", "rev_writes", "author"].edge_index = torch.tensor([[0, 3], [0, 0]])
    links = MultimodalData(graph).links
    assert list(links) == ["paper-cites-paper", "author-writes-paper"]
    assert links["author-writes-paper"].step.mean(np.arange(1.0, 5)).tolist() == [4, 0, 0, 1]


def test_links_follow_their_samples_when_labels_reorder_them():
    data = MultimodalData(MultimodalData({"a": np.eye(4)}, edges=PATH), ids=list("pqrs"))
    data = MultimodalData(data, pd.Series([0, 1, 0, 1], list("qspr")))
    assert dict(zip(data.ids, data.links["edges"].step.degree)) == {"p": 1, "q": 2, "r": 2, "s": 1}
