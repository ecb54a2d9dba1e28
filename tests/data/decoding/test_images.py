import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import cv2
import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags, Image, ImageOps

from crackbench.data.decoding import pillow_files
from crackbench.data.decoding.images import (
    convert_photo,
    decode_photo,
    open_image,
    read_header,
    read_no_data,
    read_photo,
)
from crackbench.data.decoding.pillow_files import UnreadableError, read_exif_orientation
from crackbench.errors import UserError

GDAL_NODATA = 42113


def draw_pavement(seed=0, mean=150):
    rng = np.random.default_rng(seed)
    grey = rng.normal(mean, mean / 8, (48, 64))
    grey[20:23] *= 0.4
    return np.dstack([grey, grey * 0.95, grey * 0.9]).clip(1, 254).astype(np.uint8)


RGB = draw_pavement()
GREY = RGB[..., 0]
GREY_AS_RGB = np.dstack([GREY] * 3)
NO_DATA = np.zeros(GREY.shape, bool)
NO_DATA[:, 50:] = NO_DATA[30:34, 10:14] = True
ALPHA = ~NO_DATA * np.uint8(255)


def assert_pixels_close(actual, expected, tolerance=0):
    assert (actual.dtype, actual.shape) == (np.uint8, expected.shape)
    assert np.abs(actual.astype(int) - expected).max() <= tolerance


def write_samples(path, samples, **options):
    if path.suffix == ".tif":
        options.setdefault("photometric", "rgb" if samples.ndim == 3 else "minisblack")
        tifffile.imwrite(path, samples, **options)
    elif path.suffix == ".ppm":
        path.write_bytes(cv2.imencode(".pnm", samples[..., ::-1] if samples.ndim == 3 else samples)[1].tobytes())
    else:
        encode = imagecodecs.png_encode if path.suffix == ".png" else imagecodecs.jpeg2k_encode
        path.write_bytes(encode(np.ascontiguousarray(samples), **options))
    return path


def write_image(path, pixels, **options):
    (pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)).save(path, **options)
    return path


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        *((f"a.{suffix}", "RGB", {}) for suffix in ("jpg", "png", "tif", "bmp", "webp", "avif", "jp2", "mpo", "ppm")),
        *(("a.png", mode, {}) for mode in ("1", "L", "LA", "P", "RGBA")),
        *(("a.tif", mode, {}) for mode in ("1", "L", "LA", "P", "RGBA", "CMYK", "YCbCr")),
        *(("a.tif", "RGB", {"compression": name}) for name in ("tiff_lzw", "jpeg", "packbits", "tiff_adobe_deflate")),
        ("a.jpg", "CMYK", {}),
        ("a.gif", "P", {}),
    ],
)
def test_8_bit_photo_matches_pillow(tmp_path, name, mode, options):
    path = write_image(tmp_path / name, Image.fromarray(RGB).convert(mode), **options)
    decoded, header = decode_photo(path), read_header(path)
    with Image.open(path) as image:
        assert_pixels_close(decoded.pixels, np.asarray(image.convert("RGB")))
    assert decoded.no_data is None and read_no_data(path) is None
    assert (header.width, header.height, header.frame_count) == (64, 48, 1)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    bits=st.integers(9, 16),
    suffix=st.sampled_from([".png", ".tif", ".jp2", ".ppm"]),
    is_grey=st.booleans(),
    is_shifted=st.booleans(),
    mean=st.integers(60, 170),
    hot_pixel_count=st.integers(0, 10),
)
def test_expanded_photo_decodes_to_its_8_bit_source(
    tmp_path_factory, bits, suffix, is_grey, is_shifted, mean, hot_pixel_count
):
    source = draw_pavement(mean=mean)
    source = np.dstack([source[..., 0]] * 3) if is_grey else source
    samples = (source * (2.0 ** (bits - 8) if is_shifted else (2**bits - 1) / 255)).round().astype(np.uint16)
    samples[0, :hot_pixel_count] = 65535
    path = write_samples(tmp_path_factory.getbasetemp() / f"deep{suffix}", samples[..., 0] if is_grey else samples)
    assert_pixels_close(read_photo(path)[1:], source[1:], 0 if is_shifted else 1)


@pytest.mark.parametrize("bits", [10, 12, 14, 16])
def test_sensor_photo_is_scaled_by_its_bit_depth(bits):
    samples = ((RGB + np.random.default_rng(0).random(RGB.shape)) * 2 ** (bits - 8)).astype(np.uint16)
    samples[0, :5] = 65535
    assert_pixels_close(convert_photo(samples).pixels[1:], RGB[1:], 1)


@pytest.mark.parametrize("scale", [1, 16, 257, 1 / 255])
def test_low_contrast_photo_is_not_stretched(scale):
    grey = np.random.default_rng(0).integers(175, 186, (48, 64))
    assert_pixels_close(convert_photo(grey * scale).pixels[..., 0], grey, 1)


def test_saturated_border_does_not_darken_a_12_bit_photo():
    samples = np.where(NO_DATA, 65535, GREY * np.uint16(16))
    assert_pixels_close(convert_photo(samples).pixels[~NO_DATA], GREY_AS_RGB[~NO_DATA])


@settings(max_examples=60, derandomize=True, deadline=None)
@given(exponent=st.floats(-6, 9), offset=st.sampled_from([0, -0.5, -2, 20]), outlier=st.sampled_from([0, -50, 1e4]))
def test_float_photo_keeps_its_contrast_in_any_range(exponent, offset, outlier):
    samples = ((GREY + np.random.default_rng(0).random(GREY.shape)) / 255 + offset) * 10**exponent
    samples[0, :3] = outlier * 10**exponent
    converted = convert_photo(samples.astype(np.float32)).pixels[1:, :, 0]
    assert np.corrcoef(converted.ravel(), GREY[1:].ravel())[0, 1] > 0.97
    assert converted.std() > GREY.std() / 4


@pytest.mark.parametrize(
    ("samples", "options", "expected"),
    [
        (RGB / np.float32(255), {"compression": "deflate", "predictor": True}, RGB),
        (RGB / 127.5 - 1, {}, RGB),
        (GREY.astype(np.float16), {}, GREY_AS_RGB),
        ((GREY.astype(int) * 257 - 32768).astype(np.int16), {}, GREY_AS_RGB),
        (GREY.astype(np.uint32) << 24, {}, GREY_AS_RGB),
        (RGB * np.uint16(16), {"compression": "lzw", "tile": (16, 16), "byteorder": ">"}, RGB),
        (RGB * np.uint16(16), {"bitspersample": 12}, RGB),
        (RGB, {"compression": "zstd", "bigtiff": True}, RGB),
        (np.moveaxis(RGB, 2, 0), {"planarconfig": "separate"}, RGB),
        (np.moveaxis(RGB, 2, 0) * np.uint16(257), {"planarconfig": "separate"}, RGB),
        (np.dstack([RGB, 0 * GREY]), {"extrasamples": ["unspecified"]}, RGB),
        (np.dstack([RGB, RGB, RGB]), {"photometric": "minisblack", "planarconfig": "contig"}, RGB),
        (np.dstack([RGB, GREY, GREY]), {"photometric": "minisblack"}, RGB),
        (~(GREY * np.uint16(257)), {"photometric": "miniswhite"}, GREY_AS_RGB),
        (np.dstack([~RGB, 0 * GREY]) * np.uint16(257), {"photometric": "separated"}, RGB),
        (np.dstack([RGB, 0 * GREY + 255]) * np.uint16(128), {"extrasamples": ["assocalpha"]}, RGB),
    ],
)
def test_tiff_layouts_decode_to_the_same_photo(tmp_path, samples, options, expected):
    path = write_samples(tmp_path / "a.tif", samples, **options)
    decoded, header = decode_photo(path), read_header(path)
    assert_pixels_close(decoded.pixels, expected)
    assert (decoded.no_data, header.width, header.height, header.frame_count) == (None, 64, 48, 1)
    assert read_exif_orientation(path) == 1


def replace_no_data(samples, value):
    samples = samples.copy()
    samples[NO_DATA] = value
    return samples


def write_with_mask_page(path):
    with tifffile.TiffWriter(path) as writer:
        writer.write(replace_no_data(RGB, 0), photometric="rgb", metadata=None)
        writer.write(~NO_DATA, photometric="mask", subfiletype=4, metadata=None)
    return path


def write_with_no_data_tag(path, samples, value):
    return write_samples(path, replace_no_data(samples, value), extratags=[(GDAL_NODATA, "s", 0, str(value))])


NO_DATA_WRITERS = {
    "alpha.png": lambda path: write_image(path, replace_no_data(np.dstack([RGB, ALPHA]), 0)),
    "alpha.tif": lambda path: write_image(path, replace_no_data(np.dstack([RGB, ALPHA]), 0)),
    "alpha.webp": lambda path: write_image(path, np.dstack([RGB, ALPHA]), lossless=True),
    "alpha-16.png": lambda path: write_samples(path, np.dstack([RGB, ALPHA]) * np.uint16(257)),
    "key.png": lambda path: write_image(path, replace_no_data(RGB, 0), transparency=(0, 0, 0)),
    "nan.tif": lambda path: write_samples(path, replace_no_data(RGB / np.float32(255), np.nan)),
    "undeclared.tif": lambda path: write_samples(path, replace_no_data(RGB / np.float32(255), -9999)),
    "tag-0.tif": lambda path: write_with_no_data_tag(path, RGB, 0),
    "tag-65535.tif": lambda path: write_with_no_data_tag(path, RGB * np.uint16(4), 65535),
    "tag-float.tif": lambda path: write_with_no_data_tag(path, RGB.astype(np.float32), -3.4028234663852886e38),
    "mask-page.tif": write_with_mask_page,
}


@pytest.mark.parametrize("name", NO_DATA_WRITERS)
def test_no_data_is_reported_and_filled_without_an_edge(tmp_path, name):
    path = NO_DATA_WRITERS[name](tmp_path / name)
    decoded = decode_photo(path)
    np.testing.assert_array_equal(decoded.no_data, NO_DATA)
    np.testing.assert_array_equal(read_no_data(path), NO_DATA)
    assert_pixels_close(decoded.pixels[~NO_DATA], RGB[~NO_DATA])
    assert abs(decoded.pixels[:, 50:].mean() - RGB.mean()) < 8
    assert np.abs(np.diff(decoded.pixels[:, 56:].astype(int), axis=0)).max() < 12
    assert read_header(path).frame_count == 1


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (33, 47)])
def test_one_valid_pixel_fills_the_photo(shape):
    photo = np.zeros((*shape, 4), np.uint8)
    assert convert_photo(photo).no_data.all()
    photo[-1, -1] = (120, 120, 120, 255)
    assert_pixels_close(convert_photo(photo).pixels, np.full((*shape, 3), 120), 8)


def test_convert_photo_does_not_modify_its_argument():
    photo = np.dstack([RGB, ALPHA])[:1, 50:51].copy()
    for array in (photo, np.dstack([RGB, ALPHA]), replace_no_data(GREY / 255, np.nan)):
        original = array.copy()
        assert convert_photo(array).no_data.any()
        np.testing.assert_array_equal(array, original)


@pytest.mark.parametrize("photo", [np.zeros(5), np.zeros((3, 8, 8)), np.zeros((0, 4)), np.full((4, 4), "a")])
def test_convert_photo_rejects_other_arrays(photo):
    with pytest.raises(UserError, match="A photo"):
        convert_photo(photo)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_applied_by_every_decoder(tmp_path, orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    png = write_image(tmp_path / "a.png", RGB, exif=exif)
    tags = [(ExifTags.Base.Orientation, "H", 1, orientation)]
    with Image.open(png) as image:
        expected = np.asarray(ImageOps.exif_transpose(image))
        assert_pixels_close(convert_photo(image).pixels, expected)
    for path in (
        png,
        write_samples(tmp_path / "8.tif", RGB, extratags=tags),
        write_samples(tmp_path / "float.tif", RGB / 255, extratags=tags),
    ):
        header = read_header(path)
        assert_pixels_close(read_photo(path), expected)
        assert (header.height, header.width, read_exif_orientation(path)) == (*expected.shape[:2], orientation)


def test_tiff_frames_exclude_overviews_and_thumbnails(tmp_path):
    photos = [draw_pavement(seed) for seed in range(3)]
    with tifffile.TiffWriter(path := tmp_path / "a.tif") as writer:
        writer.write(photos[0] / 255, photometric="rgb")
        writer.write(photos[0][::2, ::2], subfiletype=1)
        writer.write(photos[1] * np.uint16(257))
        writer.write(photos[1][::8, ::8])
        writer.write(photos[2])
    assert read_header(path).frame_count == 3
    for index, expected in enumerate(photos):
        assert_pixels_close(decode_photo(path, index).pixels, expected)
    with pytest.raises(UnreadableError, match="frame_index=3"):
        decode_photo(path, 3)


def test_mpo_frames_exclude_previews(tmp_path):
    frames = [Image.fromarray(RGB[::2, ::2]), Image.fromarray(RGB // 2)]
    path = write_image(tmp_path / "a.mpo", RGB, save_all=True, append_images=frames, quality=100)
    assert read_header(path).frame_count == 2
    assert_pixels_close(decode_photo(path, 1).pixels, RGB // 2, 8)


def test_import_leaves_pillow_unchanged_and_heic_still_opens(tmp_path):
    pillow_heif.from_pillow(Image.fromarray(RGB)).save(path := tmp_path / "a.heic")
    script = """
import sys, warnings
from pathlib import Path
from PIL import Image
limit = Image.MAX_IMAGE_PIXELS
from crackbench.data.decoding.images import read_photo
assert "HEIF" not in Image.OPEN and Image.DecompressionBombWarning not in [item[2] for item in warnings.filters]
assert read_photo(Path(sys.argv[1])).shape == (48, 64, 3)
assert Image.MAX_IMAGE_PIXELS == limit
"""
    subprocess.run([sys.executable, "-c", script, path], check=True)


@pytest.mark.filterwarnings("error")
def test_pillow_limit_does_not_apply_and_is_restored_after_concurrent_reads(tmp_path, monkeypatch):
    paths = [write_image(tmp_path / f"a.{suffix}", RGB) for suffix in ("jpg", "png", "tif")]
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with ThreadPoolExecutor(4) as pool:
        assert {pixels.shape for pixels in pool.map(read_photo, paths * 20)} == {RGB.shape}
    assert Image.MAX_IMAGE_PIXELS == 100


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jp2"])
def test_oversized_photo_is_refused(tmp_path, monkeypatch, name):
    path = write_samples(tmp_path / name, RGB * np.uint16(257))
    monkeypatch.setattr(pillow_files, "MAX_PIXELS", 1000)
    for read in (read_header, read_photo):
        with pytest.raises(UnreadableError, match="64×48 is over the limit"):
            read(path)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jp2", "a.ppm"])
@pytest.mark.parametrize("byte_count", [0, 6, 30, 1000])
def test_truncated_file_is_unreadable(tmp_path, name, byte_count):
    path = write_samples(tmp_path / name, RGB * np.uint16(257))
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(UnreadableError, match=name):
        read_photo(path)


def test_open_image_reads_the_tags_of_a_float_color_tiff(tmp_path):
    path = write_samples(tmp_path / "a.tif", RGB / 255, extratags=[(ExifTags.Base.Model, "s", 0, "line scanner")])
    with open_image(path) as image:
        assert (image.size, image.getexif()[ExifTags.Base.Model]) == ((64, 48), "line scanner")
