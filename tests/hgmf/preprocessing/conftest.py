import numpy as np
import pytest
import torch

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "a", "red", "blue", "dog", "cat", "runs"]
TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("HGMF_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def save_model(tmp_path_factory):
    """Saves a tiny, randomly initialised model and returns its folder."""
    transformers = pytest.importorskip("transformers")

    def save(architecture, seed=0, folder=None):
        folder = folder or tmp_path_factory.mktemp(architecture)
        torch.manual_seed(seed)
        if architecture == "bert":
            config = transformers.BertConfig(vocab_size=len(WORDS), max_position_embeddings=16, **TINY)
            reader = transformers.BertTokenizer(vocab={word: i for i, word in enumerate(WORDS)})
        else:
            resnet = transformers.ResNetConfig(embedding_size=4, hidden_sizes=[4, 6], depths=[1, 1])
            vit = transformers.ViTConfig(image_size=32, patch_size=8, **TINY)
            config = resnet if architecture == "resnet" else vit
            reader = transformers.ViTImageProcessorPil(size={"height": 32, "width": 32})
        transformers.AutoModel.from_config(config).save_pretrained(folder)
        reader.save_pretrained(folder)
        return folder

    return save


@pytest.fixture(scope="session")
def bert(save_model):
    return save_model("bert")


@pytest.fixture(scope="session")
def resnet(save_model):
    return save_model("resnet")


@pytest.fixture
def texts():
    return ["a red dog", None, "a blue cat runs a dog", "cat", "red red", "dog runs"]


@pytest.fixture
def images(tmp_path):
    pillow = pytest.importorskip("PIL.Image")
    rng = np.random.default_rng(0)
    paths = [tmp_path / f"{row}.png" for row in range(6)]
    for row, path in enumerate(paths):
        pillow.fromarray(rng.integers(256, size=(32, 32 + 3 * row, 3), dtype=np.uint8)).save(path)
    return [None if row == 3 else path for row, path in enumerate(paths)]
