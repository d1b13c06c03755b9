import h5py
import numpy as np
import pytest

import datacheck
from datacheck.radar import polar_mask
from datacheck.sources.formats import grids
from tests.reading import read_files


def simulated(kind, rng, rays=360, gates=240, gate_km=0.5):
    """In dBZ. Rain varies by its sampling noise alone, and a swarm from gate to gate."""
    ranges, shape = (np.arange(gates) + 0.5) * gate_km, (rays, gates)
    if kind == "swarm":
        return np.where((ranges < 60) & (rng.random(shape) < 0.6), rng.normal(8, 7, shape), np.nan)
    level = {"drizzle": 8, "rain": 30, "dry": np.nan}[kind]
    return np.where(ranges < 90, rng.normal(level, 2, shape), np.nan)


def save(path, sweeps, gate_km=0.5, undetect=0, version="V2_2", rstart=0.0, product="SCAN"):
    """`sweeps` has reflectivity by elevation."""
    with h5py.File(path, "w") as file:
        file.attrs["Conventions"] = np.bytes_(f"ODIM_H5/{version}")
        file.create_group("what").attrs.update(date="20240101", time="120000")
        for number, (elevation, dbz) in enumerate(sweeps.items(), 1):
            group = file.create_group(f"dataset{number}")
            group["data1/data"] = np.nan_to_num((dbz + 32) * 2, nan=undetect).astype(np.uint8)
            where = {"elangle": elevation, "rscale": gate_km * 1000, "rstart": rstart}
            group.create_group("where").attrs.update(where)
            coding = {"gain": 0.5, "offset": -32, "undetect": undetect, "nodata": 255}
            group.create_group("what").attrs.update(coding, product=product, quantity="DBZH")
    return path


def phantoms(path):
    return datacheck.audit(path, select=["phantom-rain"]).findings


@pytest.mark.parametrize(("rays", "gate_km"), [(360, 1), (720, 0.25), (240, 0.5)])
def test_a_swarm_is_flagged_and_rain_is_kept_at_any_resolution(tmp_path, rng, rays, gate_km):
    for number, kind in enumerate(["drizzle", "swarm", "rain", "dry"]):
        dbz = simulated(kind, rng, rays, int(100 / gate_km), gate_km)
        save(tmp_path / f"{number}.h5", {0.5: dbz}, gate_km)
    [finding] = phantoms(tmp_path)
    assert (finding.severity, finding.samples.tolist()) == ("error", [1])


@pytest.mark.parametrize("gates", [240, 200])
def test_the_lowest_sweep_is_judged_wherever_it_is_stored(tmp_path, rng, gates):
    sweeps = {9.0: simulated("dry", rng, gates=gates), 0.4: simulated("swarm", rng)}
    [finding] = phantoms(save(tmp_path / "volume.h5", sweeps))
    assert finding.feature == ("DBZH" if gates == 240 else "DBZH/sweep2")


def test_echo_high_above_the_ground_is_kept(tmp_path, rng):
    assert not phantoms(save(tmp_path / "steep.h5", {12.0: simulated("swarm", rng)}))


@pytest.mark.parametrize("undetect", [0, 254])
def test_the_fix_removes_the_swarm(tmp_path, rng, undetect):
    sweeps = {3.0: simulated("dry", rng), 0.5: simulated("swarm", rng)}
    path = save(tmp_path / "scan.h5", sweeps, undetect=undetect)
    [finding] = phantoms(path)
    volumes = read_files(grids, path)["DBZH"].values.copy()
    exec(finding.fix, {"DBZH": volumes, "np": np, "datacheck": datacheck})
    assert (volumes[0, 1] >= 0).mean() < 0.02
    assert datacheck.audit(save(path, {0.5: volumes[0, 1]})).passed


@pytest.mark.parametrize(("version", "rstart"), [("V2_3", 2.0), ("V2_4", 2000.0)])
def test_the_first_gate_is_placed_in_the_unit_of_the_version(tmp_path, rng, version, rstart):
    path = save(tmp_path / "a.h5", {0.5: simulated("swarm", rng)}, version=version, rstart=rstart)
    assert "polar_mask(lowest, 0.5, 2, 0.5)" in phantoms(path)[0].fix


def test_a_vertical_slice_is_not_taken_for_a_full_turn(tmp_path, rng):
    path = save(tmp_path / "a.h5", {0.5: simulated("swarm", rng)}, product="RHI")
    assert datacheck.audit(path).checks["phantom-rain"].status == "skipped"


def test_real_clear_air_is_flagged(real_data):
    [finding] = phantoms(real_data / "radar_helchteren_clear_air")
    assert (finding.severity, finding.feature, finding.count) == ("error", "DBZH", 8)


def test_a_real_storm_is_kept(real_data):
    [path] = (real_data / "radar_captains_flat_classified").glob("*.h5")
    assert datacheck.audit(path, select=["phantom-rain"]).checks["phantom-rain"].status == "passed"
    with h5py.File(path) as file:
        dbz, classes = file["dataset1/data1/data"][:] / 2 - 32, file["dataset1/quality1/data"][:]
    assert polar_mask(dbz, 0.5, 1)[classes == 1].mean() < 0.05


def test_a_quality_field_is_not_a_sweep_of_the_data_that_it_grades(tmp_path, rng):
    with h5py.File(path := save(tmp_path / "a.h5", {0.5: simulated("rain", rng)}), "a") as file:
        del file.attrs["Conventions"]
        file["what"].attrs["version"] = "H5rad 2.2"
        file["dataset1/data1/quality1/data"] = np.full((360, 240), 255, np.uint8)
    read = read_files(grids, path)
    assert (read.names, read["DBZH"].shape, read["DBZH"].mask) == (["DBZH"], (360, 240), None)


def test_no_data_in_floats_is_masked_though_its_code_is_a_double(tmp_path, rng):
    with h5py.File(path := save(tmp_path / "a.h5", {0.5: simulated("rain", rng)}), "a") as file:
        del file["dataset1/data1/data"]
        file["dataset1/data1/data"] = np.float32([[1, -9999.9], [2, 3]])
        file["dataset1/what"].attrs["nodata"] = -9999.9
    assert read_files(grids, path)["DBZH"].mask.sum() == 1
