import json
import shutil

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from torch import nn

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing, PretrainedText

T = pytest.importorskip("transformers")

TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}


def states(folder, text):
    inputs = T.AutoTokenizer.from_pretrained(folder)(text, return_tensors="pt")
    return T.AutoModel.from_pretrained(folder)(**inputs).last_hidden_state[0].detach()


def assert_embeds(model, text, expected):
    """A longer text in the batch makes this one padded."""
    found = model.embed([text, "cat runs " * 30])[0]
    np.testing.assert_allclose(found, expected.detach() / expected.detach().square().mean().sqrt(), atol=1e-5)


def write(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(content))


def test_a_long_text_is_the_mean_of_its_windows_each_with_the_prefix(bert):
    windows = ["blue a red dog", "blue runs a cat", "blue red"]
    expected = torch.cat([states(bert, window) for window in windows]).mean(0)
    assert_embeds(PretrainedText(bert, max_length=6, prefix="blue "), "a red dog runs a cat red", expected)


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda x: x[0]),
        ({"pooling_mode_max_tokens": True}, lambda x: x.amax(0)),
        ({"pooling_mode_weightedmean_tokens": True}, lambda x: torch.arange(1.0, len(x) + 1) @ x),
        ({"pooling_mode": "lasttoken"}, lambda x: x[-1]),
    ],
)
def test_pooling_is_what_the_models_files_prescribe(bert, tmp_path, config, pool):
    folder = shutil.copytree(bert, tmp_path / "model")
    write(folder / "1_Pooling" / "config.json", config)
    assert_embeds(PretrainedText(folder), "a red dog", pool(states(bert, "a red dog")))


def test_a_default_prompt_and_dense_layers_are_used(bert, tmp_path):
    folder, weight = shutil.copytree(bert, tmp_path / "model"), torch.linspace(-1, 2, 24).view(3, 8)
    write(
        folder / "config_sentence_transformers.json", {"prompts": {"p": "cat "}, "default_prompt_name": "p"}
    )
    write(folder / "modules.json", [{"path": "2_Dense", "type": "sentence_transformers.models.Dense"}])
    dense = {"in_features": 8, "out_features": 3, "activation_function": "torch.nn.modules.activation.Tanh"}
    write(folder / "2_Dense" / "config.json", dense)
    save_file({"linear.weight": weight}, folder / "2_Dense" / "model.safetensors")
    assert_embeds(PretrainedText(folder), "a dog", (weight @ states(bert, "cat a dog").mean(0)).tanh())


def test_e5_gets_its_prefix(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "e5-small-v2")
    assert_embeds(PretrainedText(folder), "a dog", states(bert, "query: a dog").mean(0))


@pytest.mark.parametrize("family", ["CLIP", "Siglip"])
def test_a_text_tower_gives_what_its_library_gives(bert, tmp_path, family):
    text = TINY | {"vocab_size": 11, "max_position_embeddings": 16, "bos_token_id": 2, "eos_token_id": 3}
    config = getattr(T, f"{family}Config")(text_config=text, vision_config=TINY | {"image_size": 32})
    model, tokenizer = T.AutoModel.from_config(config).eval(), T.AutoTokenizer.from_pretrained(bert)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    padding = {"padding": "max_length", "max_length": 16} if family == "Siglip" else {}
    ids = tokenizer("a red dog", return_tensors="pt", **padding)["input_ids"]
    assert_embeds(PretrainedText(tmp_path), "a red dog", model.get_text_features(ids).pooler_output[0])


@pytest.mark.parametrize("options", [{}, {"finetune": True}, {"module": nn.Embedding(11, 3)}])
def test_every_network_reads_the_end_of_a_long_text(bert, options):
    data = MultimodalData({"note": ["a " * 100 + "dog", "a " * 100 + "cat", "red"]})
    fitted = Preprocessing.fit(data, {"note": options | {"model": bert}}, tokens=True)
    tokens = fitted.stems(4, 0)[0](fitted.inputs(data).batch(np.arange(3))[0])
    assert not torch.allclose(tokens.states[0], tokens.states[1])
