import json
import shutil

import numpy as np
import pytest
import torch

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing, PretrainedText
from hgmf.preprocessing.image_files import ImageFiles
from hgmf.preprocessing.pretrained_image import PretrainedImage

transformers = pytest.importorskip("transformers")
pillow = pytest.importorskip("PIL.Image")


def count_rows(model):
    """A list that grows by the size of each batch that goes through the model from now on."""
    assert model.width
    rows = []
    model.backbone.register_forward_pre_hook(lambda _, inputs: rows.append(len(inputs[0])))
    return rows


def test_text_is_the_mean_token_of_the_model_run_by_hand(bert):
    inputs = transformers.AutoTokenizer.from_pretrained(bert)("a red dog", return_tensors="pt")
    mean = transformers.AutoModel.from_pretrained(bert)(**inputs).last_hidden_state[0].mean(0).detach()
    embedded = PretrainedText(bert).embed(["cat " * 10_000, "a red dog", "\ud800"])
    np.testing.assert_allclose(embedded[1], mean / mean.square().mean().sqrt(), atol=1e-5)
    assert np.isfinite(embedded).all()


@pytest.mark.parametrize("architecture", ["resnet", "vit"])
def test_an_image_is_the_summary_of_the_model_run_by_hand(save_model, images, architecture):
    folder = save_model(architecture)
    with pillow.open(images[0]) as image:
        inputs = transformers.ViTImageProcessorPil.from_pretrained(folder)(image, return_tensors="pt")
    output = transformers.AutoModel.from_pretrained(folder)(**inputs)
    expected = output.pooler_output.flatten() if architecture == "resnet" else output.last_hidden_state[0, 0]
    (features,) = PretrainedImage(folder, grid=2).features(ImageFiles(images[:1], str), tokens=True)
    np.testing.assert_allclose(features[0], expected.detach(), atol=1e-5)
    assert len(features) == 5


def test_only_new_content_goes_through_the_model(bert):
    first = PretrainedText(bert).embed(["a dog", "a cat"])
    again = PretrainedText(bert)
    rows = count_rows(again)
    second = again.embed(["a cat", "red", "a dog", "red"])
    assert rows == [1]
    np.testing.assert_array_equal(second[[2, 0]], first)


def test_the_cache_follows_an_images_content_and_size(resnet, images):
    def embed(path, size=None):
        return PretrainedImage(resnet, size).features(ImageFiles([path], str), tokens=False)[0]

    before = embed(images[0])
    assert not np.allclose(embed(images[0], size=16), before)
    shutil.copy(images[1], images[0])
    assert not np.allclose(embed(images[0]), before)


def test_new_weights_in_the_same_folder_miss_the_cache_and_are_refused_by_a_fitted_model(save_model):
    folder, data = save_model("bert"), MultimodalData({"note": ["a dog", "cat"]})
    state = Preprocessing.fit(data, {"note": {"model": folder}}).state()
    before = PretrainedText(folder).embed(["a dog"])
    save_model("bert", seed=1, folder=folder)
    assert not np.allclose(PretrainedText(folder).embed(["a dog"]), before)
    with pytest.raises(ValueError, match="'note'.*changed since fit"):
        Preprocessing.from_state(state).embed(data)


def test_a_damaged_cache_warns_and_changes_no_feature(bert, cache):
    expected = PretrainedText(bert, cache=False).embed(["a dog"])
    assert not cache.exists()
    PretrainedText(bert).embed(["a dog"])
    (file,) = cache.iterdir()
    file.write_bytes(b"damaged" * 100)
    with pytest.warns(UserWarning, match="features are not cached"):
        np.testing.assert_array_equal(PretrainedText(bert).embed(["a dog"]), expected)


def test_pickled_weights_are_refused(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "model", ignore=shutil.ignore_patterns("*.safetensors"))
    torch.save(transformers.AutoModel.from_pretrained(bert).state_dict(), folder / "pytorch_model.bin")
    with pytest.raises(ValueError, match="cannot load the pretrained model.*safetensors"):
        PretrainedText(folder).embed(["a dog"])


def test_code_in_a_models_folder_is_not_run(bert, tmp_path):
    folder = shutil.copytree(bert, tmp_path / "model")
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    config = {"model_type": "own", "auto_map": {"AutoConfig": "own.Config", "AutoModel": "own.Model"}}
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(ValueError, match="cannot load the pretrained model"):
        PretrainedText(folder).embed(["a dog"])
    assert not (tmp_path / "ran").exists()


def test_an_image_model_is_refused_for_text(resnet):
    with pytest.raises(ValueError, match="reads pixel_values, not input_ids"):
        PretrainedText(resnet).embed(["a dog"])


def test_fine_tuning_trains_a_slow_copy_and_keeps_its_batch_statistics(resnet, images):
    data = MultimodalData({"photo": images[:3]})
    fitted = Preprocessing.fit(data, {"photo": {"model": resnet, "finetune": True}})
    stem = fitted.stems(4, 0)[0].train()
    buffers = [buffer.clone() for buffer in stem.buffers()]
    stem(fitted.inputs(data).batch(np.arange(3))[0]).states.sum().backward()
    weight = next(stem.backbone.parameters())
    assert fitted.trainable and weight.grad.any() and 0 < weight.lr_scale < 1
    assert next(fitted.stems(4, 0)[0].backbone.parameters()) is not weight
    torch.testing.assert_close(list(stem.buffers()), buffers)


@pytest.mark.parametrize("network", ["pretrained", "cnn"])
@pytest.mark.parametrize("fault", ["missing", "not an image", "truncated", "huge"])
def test_an_image_damaged_after_reading_is_named_by_row_and_id(resnet, images, network, fault):
    data = MultimodalData({"photo": images, "x": np.eye(6)}, ids=list("abcdef"))
    path = images[4]
    if fault == "missing":
        path.unlink()
    elif fault == "huge":
        pillow.new("1", (9000, 9000)).save(path)
    else:
        path.write_bytes(path.read_bytes()[:200] if fault == "truncated" else b"words")
    options = {"model": resnet} if network == "pretrained" else {"network": "cnn"}
    with pytest.raises(ValueError, match=r"'photo', row 4 \(id 'e'\).*4\.png"):
        Preprocessing.fit(data, {"photo": options})
