import gc

import numpy as np
import pandas as pd
import pytest

import datacheck
from tests.pipeline import projects

keras = pytest.importorskip("keras")


@pytest.fixture
def model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keras.utils.set_random_seed(0)
    model = keras.Sequential([keras.Input((4,)), keras.layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    return model


def test_the_guard_holds_later_batches_to_the_schemas_range(model, written):
    x, y = projects.noisy_line(256).values()

    class Batches(keras.utils.PyDataset):
        scale = 1

        def __len__(self):
            return 8

        def __getitem__(self, index):
            return self.scale * x[index::8], y[index::8]

    data, schema = Batches(), written("columns: {x: {ge: -6, le: 6}}")
    spoil = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: setattr(data, "scale", 9))

    with pytest.raises(datacheck.NumericsError, match=r"outside \[-6, 6\]") as stopped:
        datacheck.fit(model, data, schema=schema, epochs=3, callbacks=[spoil], verbose=0)
    assert stopped.value.step >= 8
    del stopped
    gc.collect()  # TensorFlow complains if the stopped iterator lives until Python exits.
    with pytest.raises(datacheck.AuditFailed, match="schema"):
        datacheck.fit(model, 9 * x, y, schema=schema, verbose=0)


def test_fit_refuses_gaps_that_the_schema_allows(model, written):
    x, y = projects.noisy_line().values()
    x[5, 0] = np.nan
    schema = written("columns: {.*: {regex: true, nullable: true}}")

    with pytest.raises(datacheck.AuditFailed, match=r"missing-values|non-finite"):
        datacheck.fit(model, pd.DataFrame(x), y, schema=schema, verbose=0)


def test_the_pipeline_fills_gaps_that_the_schema_allows(tmp_path, written):
    x, y = projects.noisy_line().values()
    x[::9, 0] = np.nan
    pd.DataFrame(x, columns=list("abcd")).assign(y=y).to_csv(tmp_path / "data.csv", index=False)
    written("columns: {a: {nullable: true}}")

    run = projects.train(tmp_path, data={"paths": "data.csv", "schema": "schema.yaml"}, epochs=1)

    assert np.isfinite(projects.curve(run)).all()
