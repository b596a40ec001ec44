import numpy as np
import pytest

from hgmf.data import MultimodalData
from hgmf.data.images import Tones, load_pixels
from hgmf.preprocessing import Preprocessing

pillow = pytest.importorskip("PIL.Image")

RAMP = np.linspace(0, 1, 256).reshape(16, 16)


def shown(image):
    return load_pixels(MultimodalData({"photo": [image]}).modalities["photo"].take()[0]).astype(int)


@pytest.mark.parametrize("form", ["file", "object", "array"])
@pytest.mark.parametrize(
    ("black", "white", "dtype"),
    [
        (0, 65535, np.uint16),
        (0, 4095, np.uint16),
        (30_000, 31_000, np.uint16),
        (-1000, 100_000, np.int32),
        (0, 1, np.float32),
        (0, 255, np.float32),
        (-0.001, 0.001, np.float32),
    ],
)
def test_a_ramp_of_any_depth_runs_from_black_to_white(tmp_path, form, black, white, dtype):
    pixels = (black + (white - black) * RAMP).astype(dtype)
    pillow.fromarray(pixels).save(tmp_path / "ramp.tif")
    image = {"file": tmp_path / "ramp.tif", "object": pillow.fromarray(pixels), "array": pixels[..., None]}
    np.testing.assert_allclose(shown(image[form]), (255 * RAMP)[..., None].repeat(3, 2), atol=1.01)


def test_deep_images_share_a_range_so_that_brightness_survives():
    images = [(level + 50 * RAMP[..., None]).astype(np.uint16) for level in (300, 500, 700)]
    data = MultimodalData({"photo": images})
    (batch,) = Preprocessing.fit(data, {"photo": {"network": "cnn"}}).inputs(data).batch(np.arange(3))
    np.testing.assert_allclose(batch.mean((1, 2, 3)), [25 / 450, 225 / 450, 425 / 450], atol=0.01)


def test_a_hot_pixel_does_not_darken_the_rest():
    pixels = np.tile(200 * RAMP, (4, 4)).astype(np.uint16)[..., None]
    pixels[0, 0] = 65535
    assert load_pixels(pixels, tones=Tones.fit([pixels])).mean() == pytest.approx(100, abs=2)


@pytest.mark.parametrize("ink", [0, 255])
@pytest.mark.parametrize("form", ["RGBA", "LA", "array", "real"])
def test_ink_on_a_transparent_ground_stands_out(tmp_path, ink, form):
    pixels = np.full((8, 8, 4), ink, dtype=np.uint8)
    pixels[..., 3] = 255 * np.eye(8)
    image = {"array": pixels, "real": pixels / 255}.get(form, tmp_path / "ink.png")
    if form in ("RGBA", "LA"):
        pillow.fromarray(pixels).convert(form).save(image)
    np.testing.assert_array_equal(shown(image)[..., 0], np.where(np.eye(8), ink, 255 - ink))


def test_a_file_and_its_pillow_object_are_both_turned_upright(tmp_path):
    pixels, exif = np.arange(24, dtype=np.uint8).reshape(2, 4, 3), pillow.Exif()
    exif[0x0112] = 6
    pillow.fromarray(pixels).save(tmp_path / "sideways.png", exif=exif)
    with pillow.open(tmp_path / "sideways.png") as opened:
        for image in (opened, tmp_path / "sideways.png"):
            np.testing.assert_array_equal(shown(image), np.rot90(pixels, -1))
