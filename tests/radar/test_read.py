from pathlib import Path

import numpy as np
import pytest

from datacheck import radar
from datacheck.errors import UsageError
from datacheck.radar.eccc import time_of
from tests.radar.frames import every_level, save_frame, save_photo


@pytest.mark.parametrize(("seed", "pink"), [(0, 0xFF0299), (1, 0xFF0099)])
def test_levels_survive_any_palette_and_the_border_goes(tmp_path, seed, pink):
    levels, times = radar.read(save_frame(tmp_path / "a.gif", every_level(), seed=seed, pink=pink))
    assert (levels.dtype, times.dtype) == (np.uint8, "datetime64[s]")
    assert np.array_equal(levels, [every_level()])


def test_folders_globs_and_lists(tmp_path):
    folder = tmp_path / "radar [1]"
    names = ["a/2.gif", "b/1.GIF", "c.gif"]
    files = [save_frame(folder / name, np.full((480, 480), i)) for i, name in enumerate(names)]
    (folder / "notes.txt").write_text("wet")
    (folder / "._c.gif").write_bytes(b"\0")

    def order(path):
        return radar.read(path)[0][:, 9, 9].tolist()

    assert order(folder) == order(str(tmp_path / "*")) == [0, 1, 2]
    assert order(tmp_path / "**/*.gif") == [0, 2]
    assert order([files[2], folder / "a"]) == [2, 0]


@pytest.mark.parametrize(
    ("name", "time"),
    [
        ("202407111248_CASGO_CAPPI_1.5_RAIN.gif", "2024-07-11T12:48:00"),
        ("20240711T1248Z_MSC_Radar-DPQPE_CASGO_Rain.gif", "2024-07-11T12:48:00"),
        ("XFT_PRECIP_RAIN_2013_08_08_03_40.GIF", "2013-08-08T03:40:00"),
        ("20240711T124830Z.gif", "2024-07-11T12:48:30"),
        ("202413111248.gif", "NaT"),
        ("frame_17.gif", "NaT"),
    ],
)
def test_the_time_comes_from_the_name(name, time):
    assert str(time_of(Path(name))) == time


def test_bad_input_is_named(tmp_path):
    (tmp_path / "empty").mkdir()
    cut = save_frame(tmp_path / "cut.gif", every_level())
    cut.write_bytes(cut.read_bytes()[:5000])
    for path, message in [
        (tmp_path / "absent", "absent: no such file"),
        (tmp_path / "empty", "no .gif files"),
        ([], "no radar files"),
        (3, "from a path"),
        (cut, "cut.gif: it is not a complete"),
        (save_photo(tmp_path / "small.gif", (30, 20)), "it is 30x20"),
        (save_photo(tmp_path / "photo.gif"), "lacks the border"),
    ]:
        with pytest.raises(UsageError, match=message):
            radar.read(path)
