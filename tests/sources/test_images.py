import io
import struct
import zlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile

import datacheck
from datacheck.options import Options
from datacheck.sources import file, pixels
from datacheck.sources.block import BLOCK_BYTES
from datacheck.sources.file import File, Match
from datacheck.sources.formats import images
from tests.reading import Gathered

FORMATS = ["PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP"]
RGB = np.random.default_rng(0).integers(256, size=(24, 40, 3), dtype=np.uint8)


def encode(image, format="PNG", **options):
    stream = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(stream, format, **options)
    return stream.getvalue()


def read_folder(root, contents=None):
    for name, content in (contents or {}).items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    files = [File.at(path, path.relative_to(root).parent.parts) for path in paths]
    [source] = images.read(files, Options())
    return Gathered(source)


def labels(read):
    return [read["label"].sample(i).tobytes().decode() for i in range(read.size)]


@pytest.mark.parametrize("format", FORMATS)
def test_each_format_is_recognised_and_decoded(tmp_path, format):
    content = encode(RGB, format)
    read = read_folder(tmp_path, {"misnamed.txt": content})
    assert images.match(File.at(tmp_path / "misnamed.txt")) == Match.CONTENT
    assert np.array_equal(read["image"].values, [Image.open(io.BytesIO(content)).convert("RGB")])


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [("x.JPG", b"", Match.NAME), ("x.csv", b"BMI,age,height,weight\n", Match.NONE)],
)
def test_match_without_a_signature(tmp_path, name, content, expected):
    (tmp_path / name).write_bytes(content)
    assert images.match(File.at(tmp_path / name)) == expected


@pytest.mark.parametrize(
    ("values", "format"),
    [
        (RGB[..., 0], "PNG"),
        (RGB[..., :2], "PNG"),
        (np.dstack([RGB, RGB[..., 0]]), "PNG"),
        (RGB[..., 0] * np.uint16(257), "PNG"),
        ((RGB[..., 0] * np.uint16(200)).astype(">u2"), "TIFF"),
        (np.array([[1.5, np.nan], [-9999, np.inf]], np.float32), "TIFF"),
    ],
)
def test_values_and_depth_are_kept(values, format):
    decoded = pixels.decode(encode(values, format))
    assert np.array_equal(decoded, np.atleast_3d(values), equal_nan=True)
    assert decoded.dtype == values.dtype.newbyteorder("=")


@pytest.mark.parametrize(
    ("mode", "format", "plain"), [("P", "PNG", "RGB"), ("CMYK", "TIFF", "RGB"), ("1", "PNG", "L")]
)
def test_other_modes_give_the_pixels_of_their_plain_twin(mode, format, plain):
    image = Image.fromarray(RGB).convert(mode)
    twin = pixels.decode(encode(image.convert(plain)))
    assert np.array_equal(pixels.decode(encode(image, format)), twin)


def test_every_page_of_a_tiff_is_read():
    pages = [Image.fromarray(np.full((2, 3), x, np.float32)) for x in (1, np.nan)]
    decoded = pixels.decode(encode(pages[0], "TIFF", save_all=True, append_images=pages[1:]))
    assert (decoded.shape, np.isnan(decoded).sum()) == ((4, 3, 1), 6)


def test_mixed_sizes_and_modes(tmp_path):
    arrays = [RGB, RGB[:5, :, :1], RGB[..., :1] * np.uint16(257)]
    read = read_folder(tmp_path, {f"{i}.png": encode(x.squeeze()) for i, x in enumerate(arrays)})
    assert read["image"].shape == (None, 40, None)
    assert all(np.array_equal(read["image"].sample(i), x) for i, x in enumerate(arrays))
    assert read.blocks[0].files == tuple(str(tmp_path / f"{i}.png") for i in range(3))


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        (["café/1", "dog [2]/1"], ["café", "dog [2]"]),
        (["cat/a/1", "cat/b/1", "dog/1"], ["cat", "cat", "dog"]),
        (["pets/cat/1", "pets/dog/1"], ["cat", "dog"]),
        (["cat/1", "cat/2"], ["cat", "cat"]),
        (["images/1", "images/2"], None),
        (["1", "2", "old/3"], None),
    ],
)
def test_labels_come_from_class_folders(tmp_path, names, expected):
    read = read_folder(tmp_path, dict.fromkeys(names, encode(RGB)))
    assert read.size == len(names)
    assert read.source.label == ("label" if expected else None)
    assert (labels(read) if "label" in read.names else None) == expected


def test_an_image_beside_the_class_folders_is_passed_over(tmp_path):
    read = read_folder(tmp_path, dict.fromkeys(["a/1", "b/1", "preview.png"], encode(RGB)))
    assert labels(read) == ["a", "b"]
    assert list(read.source.passed_over) == [str(tmp_path / "preview.png")]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("is_lenient", [False, True])
def test_a_truncated_file_is_damage(tmp_path, monkeypatch, format, is_lenient):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", is_lenient)
    content = encode(RGB, format)
    read = read_folder(tmp_path, {"a/1": content, "b/1": content[:-40], "c/1": content})
    assert labels(read) == ["a", "c"]
    assert [damage.file for damage in read.damage] == [str(tmp_path / "b/1")]
    assert ImageFile.LOAD_TRUNCATED_IMAGES is is_lenient


def test_files_that_are_no_images(tmp_path):
    flipped = bytearray(encode(RGB))
    flipped[200] ^= 1
    read = read_folder(tmp_path, {"1.JPG": b"", "2.jpg": b"<html>404</html>", "3.png": flipped})
    empty, html, corrupt = (damage.problem for damage in read.damage)
    assert "empty" in empty and "not a PNG" in html and "checksum" in corrupt


@pytest.mark.parametrize("depth", [8, 16])
def test_an_image_past_the_limit_is_refused(depth):
    chunk = b"IHDR" + struct.pack(">II5B", 100_000, 100_000, depth, 2, 0, 0, 0)
    sound = encode(RGB)
    with pytest.raises(ValueError, match="100,000 × 100,000 pixels, over the limit"):
        pixels.decode(sound[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + sound[33:])


def test_shards_and_blocks_stay_small(tmp_path):
    contents = {f"a/{i}": encode(np.zeros((1024, 1024), np.uint8)) for i in range(10)}
    contents |= dict.fromkeys((f"b/{i}" for i in range(1100)), encode(RGB[:1, :1]))
    read = read_folder(tmp_path, contents)
    assert (read.size, len(read.source.shards)) == (1110, 2)
    assert max(block.columns["image"].values.nbytes for block in read.blocks) <= BLOCK_BYTES


@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::PIL.Image.DecompressionBombWarning")
@settings(deadline=None)
@given(st.sampled_from(FORMATS), st.integers(0, 300), st.binary(min_size=1, max_size=4))
def test_any_bytes_are_pixels_or_a_value_error(format, at, junk):
    content = bytearray(encode(RGB, format))
    content[at : at + len(junk)] = junk
    try:
        assert pixels.decode(bytes(content)).ndim == 3
    except ValueError as error:
        assert "image" in str(error)


def test_cifar10(real_data):
    read = read_folder(real_data / "cifar10_cifair/test")
    assert (read["image"].values.shape, read.damage) == ((772, 32, 32, 3), [])
    assert len(set(labels(read))) == 10


def test_most_of_a_collection_is_opened_by_the_scan_alone(tmp_path, rng, monkeypatch):
    for index, image in enumerate(rng.integers(256, size=(30, 4, 4), dtype="u1")):
        Image.fromarray(image).save(tmp_path / f"{index:02}.png")
    (tmp_path / "28.png").write_text("<html>Not found</html>")
    peeked, head_of = [], file._head_of
    monkeypatch.setattr(file, "_head_of", lambda path: peeked.append(path) or head_of(path))

    report = datacheck.audit(tmp_path, select="unreadable-data")

    assert len(peeked) == 8
    assert [split.samples for split in report.splits.values()] == [29]
    assert ["28.png" in finding.message for finding in report.findings] == [True]
