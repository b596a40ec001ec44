import numpy as np
import pytest
import torch

from hgmf.data import MultimodalData
from hgmf.preprocessing import Preprocessing
from hgmf.preprocessing.image_files import ImageFiles
from hgmf.preprocessing.pretrained_image import PretrainedImage

T = pytest.importorskip("transformers")

TINY = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 8}
VIT = TINY | {"image_size": 32, "patch_size": 8}
SQUARE = {"height": 32, "width": 32}
CROP = {"size": {"shortest_edge": 36}, "crop_size": SQUARE}
TOWERS = {"text_config": TINY | {"vocab_size": 9}, "vision_config": VIT}
MOBILE = {"hidden_sizes": [8, 8, 8], "neck_hidden_sizes": [8] * 7, "initializer_range": 0.3}
EFFICIENT = {"width_coefficient": 0.1, "depth_coefficient": 0.1, "hidden_dim": 128, "initializer_range": 0.5}
FAMILIES = {
    "CLIP": (TOWERS | {"projection_dim": 6}, "CLIP", CROP),
    "Siglip": (TOWERS, "Siglip", {"size": SQUARE}),
    "Beit": (VIT, "Beit", {"size": SQUARE, "crop_size": SQUARE}),
    "MobileViT": (MOBILE, "MobileViT", CROP),
    "EfficientNet": (EFFICIENT, "EfficientNet", {"size": SQUARE, "rescale_offset": True}),
    "ConvNext": (
        {"hidden_sizes": [4, 8], "depths": [1, 1], "num_stages": 2},
        "ConvNext",
        {"size": CROP["size"]},
    ),
    "ViTMAE": (VIT, "ViT", {"size": SQUARE}),
}


def noise(*shape):
    return np.random.default_rng(0).integers(256, size=(*shape, 3), dtype=np.uint8)


def embed(folder, *images):
    return np.concatenate(PretrainedImage(folder).features(ImageFiles(images, str), tokens=False))


@pytest.mark.parametrize("family", FAMILIES)
def test_a_square_image_is_embedded_as_the_models_own_library_embeds_it(family, tmp_path):
    config, reader, options = FAMILIES[family]
    torch.manual_seed(0)
    T.AutoModel.from_config(getattr(T, f"{family}Config")(**config)).save_pretrained(tmp_path)
    processor = getattr(T, f"{reader}ImageProcessorPil")(**options)
    processor.save_pretrained(tmp_path)
    image = noise(50, 50) // np.array([1, 2, 4], dtype=np.uint8)
    inputs = processor(image, return_tensors="pt")
    if family == "ViTMAE":
        expected = T.AutoModel.from_pretrained(tmp_path, mask_ratio=0.0)(**inputs).last_hidden_state[:, 0]
    else:
        model = T.AutoModel.from_pretrained(tmp_path)
        expected = getattr(model, "get_image_features", model)(**inputs).pooler_output
    expected = expected.detach().numpy()
    assert expected.any()
    np.testing.assert_allclose(embed(tmp_path, image), expected, atol=1e-4 * abs(expected).max())


def test_a_long_image_is_the_mean_of_its_tiles_either_way_up(resnet):
    for image, axis in ((noise(32, 96), 1), (noise(96, 32), 0)):
        expected = embed(resnet, *np.split(image, 3, axis)).mean(0, keepdims=True)
        np.testing.assert_allclose(embed(resnet, image), expected, atol=1e-5)


@pytest.mark.parametrize("network", ["frozen", "tuned", "cnn"])
def test_the_far_end_of_a_long_image_counts(resnet, network):
    plain, marked = noise(32, 110), noise(32, 110)
    marked[:, :4] = 0
    data = MultimodalData({"photo": [plain, marked]})
    options = {"network": "cnn"} if network == "cnn" else {"model": resnet, "finetune": network == "tuned"}
    (batch,) = Preprocessing.fit(data, {"photo": options}).inputs(data).batch(np.arange(2))
    assert (batch[0] - batch[1]).abs().max() > 0.1
