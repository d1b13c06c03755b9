import numpy as np
import pytest
from PIL import Image

from datacheck.sources.file import File, Match
from datacheck.sources.formats import eccc
from tests.radar.frames import every_level, save_frame, save_photo
from tests.reading import read_files


def test_frames_come_in_order_with_their_files_times_and_station(tmp_path):
    paths = [
        save_frame(tmp_path / f"2024071112{i:02}_X.gif", np.full((480, 480), i % 15), seed=i)
        for i in range(eccc.FRAMES_PER_SHARD + 2)
    ]
    read = read_files(eccc, *paths)
    assert (len(read.source.shards), read.source.station) == (2, (239, 240))
    assert read["levels"].values[:, 9, 9].tolist() == [i % 15 for i in range(len(paths))]
    assert [file for block in read.blocks for file in block.files] == list(map(str, paths))
    assert read.blocks[1].times[-1] == np.datetime64("2024-07-11T12:33")
    assert read_files(eccc, paths[0], station=(1, 2)).source.station == (1, 2)


def test_a_frame_is_known_by_its_content(tmp_path):
    frame = save_frame(tmp_path / "no_extension", every_level())
    with Image.open(frame) as image:
        image.convert("RGB").convert("P", dither=Image.Dither.NONE).save(tmp_path / "web.gif")
    Image.new("RGB", (580, 480), "red").save(tmp_path / "plain.gif")
    (tmp_path / "cut.gif").write_bytes(frame.read_bytes()[:2000])
    (tmp_path / "stub.gif").write_bytes(frame.read_bytes()[:10])
    save_photo(tmp_path / "photo.gif")
    matches = {path.stem: eccc.match(File.at(path)) for path in tmp_path.iterdir()}
    assert matches == dict.fromkeys(["no_extension", "web", "cut"], Match.DIALECT) | dict.fromkeys(
        ["plain", "stub", "photo"], Match.NONE
    )


@pytest.mark.parametrize(
    "spoil",
    [
        lambda content: b"",
        lambda content: content[:100],
        lambda content: content[: len(content) // 2],
        lambda content: content[:5000] + bytes(500) + content[5500:],
        lambda content: b"<html>404</html>",
    ],
)
def test_a_damaged_frame_keeps_its_place_and_the_rest_is_read(tmp_path, spoil):
    paths = [save_frame(tmp_path / f"{name}.gif", every_level()) for name in "abc"]
    paths[1].write_bytes(spoil(paths[1].read_bytes()))
    read = read_files(eccc, *paths)
    assert [type(item).__name__ for item in read.source.shards[0]()] == ["Block", "Damage", "Block"]
    assert [damage.file for damage in read.damage] == [str(paths[1])]
    assert np.array_equal(read["levels"].values, [every_level()] * 2)


def test_a_picture_that_decodes_with_a_broken_border_is_damage(tmp_path):
    path = save_frame(tmp_path / "a.gif", every_level())
    with Image.open(path) as image:
        shifted = image.copy()
    shifted.paste(shifted.crop((0, 300, 570, 480)), (10, 300))
    shifted.save(path)
    [damage] = read_files(eccc, path).damage
    assert "garbled" in damage.problem


def test_insisting_reads_a_bare_map_but_no_other_size_or_animation(tmp_path):
    bare, moving = tmp_path / "bare.gif", tmp_path / "moving.gif"
    image = Image.new("RGB", (480, 480), "#99ccff")
    image.save(bare)
    image.save(moving, save_all=True, append_images=[Image.new("RGB", (480, 480))])
    assert read_files(eccc, bare).size == 0
    read = read_files(eccc, bare, moving, save_photo(tmp_path / "logo.gif", (9, 9)), radar="eccc")
    assert read["levels"].values[:, 9, 9].tolist() == [1]
    assert ["animation" in read.damage[0].problem, "9x9" in read.damage[1].problem] == [True, True]


def test_every_real_frame_is_recognised(real_data):
    paths = [path for path in real_data.glob("radar_eccc_*/**/*") if path.suffix.lower() == ".gif"]
    assert [eccc.match(File.at(path)) for path in paths] == [Match.DIALECT] * 1086
