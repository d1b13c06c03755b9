"""What `datacheck.fit` audits, refuses and prints."""

from pathlib import Path

import keras
import numpy as np
import pandas as pd
import pandera.pandas as pa
import pytest
import tensorflow as tf
from keras import layers

import datacheck
from datacheck import AuditFailed, NumericsError, UsageError
from datacheck.training.watch import Watch

N = 256
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 4)).astype("float32")
Y = (X[:, 0] + rng.normal(size=N) > 0).astype("int64")
ORDER = np.argsort(Y)
QUIET = {"verbose": 0}
#: Audits, and takes no step.
DRY = {"verbose": 0, "epochs": 0}

pytestmark = pytest.mark.filterwarnings("ignore:`shuffle=True` was passed")


def classifier(*first):
    model = keras.Sequential([keras.Input((4,)), *first, layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    return model


def refusal(model, *args, **kwargs):
    """The errors, once it is known that no weight has changed."""
    before = model.get_weights()
    with pytest.raises(AuditFailed) as raised:
        datacheck.fit(model, *args, **QUIET, **kwargs)
    np.testing.assert_equal(model.get_weights(), before)
    assert int(model.optimizer.iterations) == 0
    return [each for each in raised.value.report.findings if each.blocks(False)]


def spoilt(array, at, value):
    array = array.astype(float)
    array[at] = value
    return array


def batches(x=X, y=Y):
    return tf.data.Dataset.from_tensor_slices((x, y)).batch(32)


def test_a_pass_returns_the_history_and_says_little(capsys):
    history = datacheck.fit(classifier(), X, Y, 64, 2, 0, None, 0.25)

    assert isinstance(history, keras.callbacks.History)
    assert (history.params["steps"], len(history.history["val_loss"])) == (3, 2)
    assert [split.samples for split in history.audit.splits.values()] == [192, 64]
    out, err = capsys.readouterr()
    assert (out, len(err.splitlines())) == ("", 2)
    assert "192 train samples and 64 val samples" in err


def test_a_mask_is_seen_before_keras_drops_it(capsys):
    x = np.ma.masked_invalid(spoilt(X, (250, 1), np.nan))
    x.data[250, 1] = 0.5

    [error] = refusal(classifier(layers.BatchNormalization()), x, Y, validation_split=0.25)

    assert (error.check, error.split, list(error.samples)) == ("masked-values", "val", [58])
    out, err = capsys.readouterr()
    assert not out
    assert "np.ma.filled" in err


def test_validation_data_is_audited_and_overrides_the_cut():
    held_out = (X[:40], Y[:40], np.ones(40))
    [error] = refusal(classifier(), X, Y, validation_data=held_out, validation_split=0.5)
    assert (error.check, error.count, error.total) == ("split-duplicates", 40, 40)


def test_validation_labels_in_another_encoding_are_refused():
    held_out = (X[200:], np.eye(2)[Y[200:]])
    errors = refusal(classifier(), X[:200], Y[:200], validation_data=held_out)
    assert ("invalid-labels", "val") in [(each.check, each.split) for each in errors]


@pytest.mark.parametrize(
    ("arguments", "size"),
    [
        ({"shuffle": False}, 32),
        ({"shuffle": "batch", "batch_size": 16}, 16),
        ({"shuffle": False, "steps_per_epoch": 10, "shuffle_buffer": N}, 26),
    ],
)
def test_sorted_arrays_are_refused_unless_fit_shuffles_them(arguments, size):
    [error] = refusal(classifier(), X[ORDER], Y[ORDER], **arguments)
    assert error.check == "correlated-batches"
    assert f"batches of {size} " in error.message
    assert datacheck.fit(classifier(), X[ORDER], Y[ORDER], **DRY).audit.findings == []


@pytest.mark.parametrize(
    "options",
    [{"ignore": "non-finite"}, {"select": "time-gaps"}, {"drop": "x"}, {"features": "y"}],
)
def test_no_option_hides_a_fault(options):
    [(key, value)] = options.items()
    Path("gate.toml").write_text(f'[data]\n{key} = "{value}"\nlabel = "in_the_files"')
    for given in (options, {"config": "gate.toml"}):
        [error] = refusal(classifier(), spoilt(X, (7, 0), np.inf), Y, **given)
        assert error.check == "non-finite"


def test_a_waiver_opens_the_gate_and_is_printed(capsys):
    Path("gate.toml").write_text(
        '[[waive]]\ncheck = "correlated-batches"\nreason = "A curriculum."'
    )
    unused = [{"check": "fill-values", "reason": "None here."}]

    datacheck.fit(
        classifier(), X[ORDER], Y[ORDER], shuffle=False, config="gate.toml", waive=unused, **DRY
    )

    err = capsys.readouterr().err
    assert "A curriculum." in err
    assert "fill-values covers no finding" in err


def test_a_crashed_check_keeps_the_gate_shut(monkeypatch):
    monkeypatch.setattr("datacheck.checks.non_finite.judge", lambda scan: 1 / 0)
    assert refusal(classifier(), X, Y) == []


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"x": X, "y": Y, "force": True}, "unknown option 'force'"),
        ({"x": X.tolist(), "y": Y}, r"np.array\(x\)"),
        ({"x": "data.csv"}, "type str"),
        ({}, "nothing to train on"),
        ({"x": X, "y": Y, "waive": [{"check": "non-finite"}]}, "written reason"),
        ({"x": X, "y": Y, "class_weight": "balanced"}, "dict from class numbers"),
        ({"x": X, "y": Y, "guard": {"range": {}}}, "did you mean 'ranges'"),
        ({"x": batches, "y": Y}, "its own labels"),
        ({"x": batches, "validation_split": 0.2}, "cuts arrays"),
        ({"x": lambda: batches().repeat()}, "steps_per_epoch"),
    ],
)
def test_bad_usage_is_explained(arguments, words):
    with pytest.raises(UsageError, match=words):
        datacheck.fit(classifier(), **arguments)


def test_the_model_must_be_compiled():
    with pytest.raises(UsageError, match="not compiled"):
        datacheck.fit(keras.Sequential([layers.Dense(1)]), X, Y)


@pytest.mark.parametrize(
    ("x", "y", "check"),
    [
        (X[:0], Y[:0], "unreadable-data"),
        (X, Y[:-1], "unreadable-data"),
        (X[:, :3], Y, "output-loss-mismatch"),
    ],
)
def test_data_that_keras_could_not_take_is_refused(x, y, check):
    assert [each.check for each in refusal(classifier(), x, y)] == [check]


def two_inputs(keyed):
    inputs = [keras.Input((3,), name="wide"), keras.Input((1,), name="narrow")]
    outputs = layers.Dense(1, "sigmoid")(layers.Concatenate()(inputs))
    model = keras.Model({each.name: each for each in inputs} if keyed else inputs, outputs)
    model.compile("sgd", "binary_crossentropy")
    return model


@pytest.mark.parametrize(("keyed", "feature"), [(False, "x.1"), (True, "narrow")])
def test_several_inputs(keyed, feature):
    def inputs(x):
        return {"wide": x[:, :3], "narrow": x[:, 3:]} if keyed else [x[:, :3], x[:, 3:]]

    [error] = refusal(two_inputs(keyed), inputs(spoilt(X, (9, 3), np.nan)), Y)

    assert (error.feature, list(error.samples)) == (feature, [9])
    assert datacheck.fit(two_inputs(keyed), inputs(X), Y, **QUIET).audit.findings == []


FRAME = pd.DataFrame(X, columns=list("abcd"))
KEYED = {"narrow": X[:, 3:], "wide": X[:, :3]}


@pytest.mark.parametrize(
    ("build", "train", "val"),
    [
        (classifier, FRAME, X),
        (classifier, X, FRAME),
        (classifier, X.astype(float) * (1 + 1e-10), X),
        (lambda: two_inputs(False), [X[:, :3], X[:, 3:]], KEYED),
        (lambda: two_inputs(True), KEYED | {"unread": rng.random(N)}, KEYED | {"unread": Y / 2}),
    ],
    ids=["frame, array", "array, frame", "precisions", "list, dict", "an unread key"],
)
def test_splits_in_different_forms_are_compared_as_keras_sees_them(build, train, val):
    def rows(x, start, stop):
        return keras.tree.map_structure(lambda each: each[start:stop], (x, Y))

    clean = datacheck.fit(build(), *rows(train, 0, 200), validation_data=rows(val, 200, N), **DRY)
    [error] = refusal(build(), *rows(train, 0, 200), validation_data=rows(val, 190, N))

    assert clean.audit.findings == []
    assert (error.check, error.count) == ("split-duplicates", 10)


def test_a_gap_in_an_input_that_the_model_never_reads_stops_nothing():
    history = datacheck.fit(two_inputs(True), KEYED | {"note": spoilt(Y, 3, np.nan)}, Y, **QUIET)
    assert history.audit.passed_over == {"note": "the model does not read it"}


def test_validation_columns_in_another_order_are_refused():
    variables = {"x": FRAME[:200], "x_val": FRAME[200:][list("abdc")]}

    def arguments():
        return {"x": variables["x"], "y": Y[:200], "validation_data": (variables["x_val"], Y[200:])}

    [error] = refusal(classifier(), **arguments())

    assert "c and d" in error.message
    exec(error.fix, variables)
    assert datacheck.fit(classifier(), **arguments(), **DRY).audit.findings == []


def test_validation_data_that_would_fail_after_an_epoch_is_refused_before_it():
    [error] = refusal(classifier(), X[:200], Y[:200], validation_data=(X[200:],))
    assert (error.split, "no labels" in error.message) == ("val", True)


def test_a_model_built_by_a_refused_call_trains_once_the_call_is_mended():
    model = keras.Sequential([layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    with pytest.raises(AuditFailed, match="no labels"):
        datacheck.fit(model, X)
    assert np.isfinite(datacheck.fit(model, X, Y, **QUIET).history["loss"]).all()


def test_a_models_own_fit_keeps_its_arguments():
    class Warm(keras.Sequential):
        def fit(self, x, y, warm_up=0, **others):
            return super().fit(x, y, initial_epoch=warm_up, **others)

    model = Warm([layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    assert datacheck.fit(model, X, Y > 0, warm_up=2, epochs=3, **QUIET).epoch == [2]


def test_a_gap_in_a_frame_is_refused_even_if_nullable():
    frame = pd.DataFrame(spoilt(X, (9, 1), np.nan), columns=["a", "b", "c", "y"])

    [error] = refusal(classifier(), frame, pd.Series(Y), nullable="b")
    [label] = refusal(classifier(), frame.fillna(0.1), pd.Series(Y + 1))

    assert (error.check, error.feature, label.check) == ("missing-values", "b", "invalid-labels")
    assert datacheck.fit(classifier(), frame.fillna(0.1), pd.Series(Y), **QUIET).audit.passed


def test_a_frame_of_labels_has_a_column_for_each_unit():
    model = keras.Sequential([keras.Input((4,)), layers.Dense(2, "softmax")])
    model.compile("sgd", "categorical_crossentropy")
    y = pd.get_dummies(Y)

    assert datacheck.fit(model, X, y, **DRY).audit.findings == []
    [error] = refusal(model, X, y.astype(float).mask(y.index.to_series() == 5, 2.0, axis=0))
    assert list(error.samples) == [5]


@pytest.mark.parametrize("kind", ["tensor", "scipy", "tf sparse"])
def test_other_arrays(kind):
    sparse = pytest.importorskip("scipy.sparse")
    convert = {"tensor": tf.constant, "scipy": sparse.coo_matrix, "tf sparse": tf.sparse.from_dense}
    report = datacheck.fit(classifier(), convert[kind](X), tf.constant(Y), **DRY).audit
    assert report.checks["output-loss-mismatch"].status == "passed"


def test_an_autoencoder_passes_unless_its_output_cannot_reach_the_inputs():
    def autoencoder(activation):
        model = keras.Sequential([keras.Input((4,)), layers.Dense(2), layers.Dense(4, activation)])
        model.compile("sgd", "mse")
        return model

    assert datacheck.fit(autoencoder(None), X, X, validation_split=0.2, **DRY).audit.findings == []
    assert [each.check for each in refusal(autoencoder("relu"), X, X)] == ["output-loss-mismatch"]


class OwnLoss(keras.Model):
    def __init__(self):
        super().__init__()
        self.dense = layers.Dense(4)

    def call(self, x):
        self.add_loss(keras.ops.mean((self.dense(x) - x) ** 2))
        return x


class OwnStep(OwnLoss):
    def train_step(self, x):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((self.dense(x) - x) ** 2)
        self.optimizer.apply(tape.gradient(loss, self.dense.weights), self.dense.weights)
        return {"loss": loss}


@pytest.mark.parametrize("kind", [OwnLoss, OwnStep])
def test_a_model_without_labels_or_a_compiled_loss_trains(kind):
    model = kind()
    model.compile("sgd")
    report = datacheck.fit(model, X, **QUIET).audit
    assert "own loss, so outputs and labels were not fully checked" in report.verdict
    assert int(model.optimizer.iterations) == 8


def test_bytes_into_a_model_that_rescales_them_pass():
    images = rng.integers(0, 256, (N, 8, 8, 3), "uint8")
    model = keras.Sequential(
        [layers.Rescaling(1 / 255), layers.Flatten(), layers.Dense(1, "sigmoid")]
    )
    model.compile("sgd", "binary_crossentropy")
    assert datacheck.fit(model, images, Y, **DRY).audit.passed


def test_class_weights():
    [error] = refusal(classifier(), X, Y, class_weight={0: 1, 1: np.inf})
    assert "weight of zero" in refusal(classifier(), X, Y, class_weight={0: 0, 1: 0})[0].message
    [warning] = datacheck.fit(classifier(), X, Y, class_weight={1: 1, 2: 5}, **DRY).audit.findings
    assert (error.check, warning.check, warning.severity) == ("invalid-labels",) * 2 + ("warning",)


@pytest.mark.parametrize(("policy", "scale"), [("float32", 1e38), ("mixed_float16", 2e4)])
def test_values_that_a_cast_makes_infinite_are_refused(policy, scale):
    keras.mixed_precision.set_global_policy(policy)
    x = scale * (2 + X.astype(float))
    with np.errstate(over="ignore"):
        expected = np.isinf(x.astype(policy[-7:])).sum()

    [error] = refusal(classifier(), x, Y)

    assert (error.check, error.count) == ("non-finite", expected)
    variables = {"x": x}
    exec(error.fix, variables)
    assert datacheck.fit(classifier(), variables["x"], Y, **DRY).audit.passed


def test_indices_beyond_an_embedding_are_refused():
    def model(rows):
        built = keras.Sequential([layers.Embedding(rows, 2), layers.Flatten(), layers.Dense(1)])
        built.compile("sgd", "mse")
        built.build((None, 8))
        return built

    tokens = np.random.default_rng(0).integers(-1, 50, (N, 8))
    tokens[200, 3] = 50

    [error] = refusal(model(50), tokens, Y)

    assert (error.check, error.count, list(error.samples)) == ("output-loss-mismatch", 1, [200])
    assert error.fix.endswith("input_dim=51")
    assert datacheck.fit(model(51), tokens, Y, **DRY).audit.passed


@pytest.mark.parametrize(("top", "words"), [(1, "lose their fractions"), (4000, "out of range")])
def test_values_that_an_integer_input_would_spoil_are_refused(top, words):
    model = keras.Sequential([keras.Input((4,), dtype="uint8"), layers.Rescaling(1 / 255)])
    model.add(layers.Dense(1))
    model.compile("sgd", "mse")
    shares = np.random.default_rng(0).random(X.shape)

    [error] = refusal(model, top * shares, Y)

    assert words in error.message
    report = datacheck.fit(model, np.floor(256 * shares), Y, **DRY).audit
    assert "output-loss-mismatch" not in [each.check for each in report.findings]


def test_a_softmax_along_the_wrong_axis_is_refused():
    def model(axis):
        built = keras.Sequential([keras.Input((4, 1)), layers.Dense(2), layers.Softmax(axis)])
        built.compile("sgd", "sparse_categorical_crossentropy")
        return built

    x, y = X[..., None], (X > 0).astype(int)

    [error] = refusal(model(1), x, y)

    assert "runs along an axis of 4" in error.message
    assert error.fix.endswith("axis=-1")
    assert datacheck.fit(model(-1), x, y, **DRY).audit.passed


def test_large_values_that_are_rescaled_before_the_cast_pass():
    keras.mixed_precision.set_global_policy("mixed_float16")
    model = keras.Sequential([layers.Rescaling(1e-5, dtype="float32"), layers.Dense(1, "sigmoid")])
    model.compile("sgd", "binary_crossentropy")
    assert datacheck.fit(model, 1e5 * X, Y, **DRY).audit.passed


def test_an_endless_dataset_is_audited_for_its_steps_and_a_finite_one_whole():
    endless = {"steps_per_epoch": 3, "validation_steps": 1}
    held_out = batches(X[200:], Y[200:]).repeat()

    history = datacheck.fit(
        classifier(), batches().repeat(), validation_data=held_out, **endless, **QUIET
    )
    of_unknown_length = batches(spoilt(X, (255, 0), np.nan)).filter(lambda *_: True)
    [error] = refusal(classifier(), of_unknown_length, steps_per_epoch=3)

    assert [split.samples for split in history.audit.splits.values()] == [96, 32]
    assert list(error.samples) == [255]


def stream(last):
    """Sound for the four batches that are audited, and then `last`."""
    yield from ((X[at : at + 32], Y[at : at + 32].astype("float32")) for at in range(0, 128, 32))
    while True:
        yield last[0].astype("float32"), last[1].astype("float32")


LATER = {"steps_per_epoch": 4, "epochs": 2, "verbose": 0}


def test_the_guard_stops_what_the_audit_could_not_see():
    with pytest.raises(NumericsError) as raised:
        datacheck.fit(classifier(), stream((X[:32], Y[:32] + 1)), **LATER)
    assert (raised.value.step, raised.value.layer) == (4, "y")


def test_later_inputs_may_go_beyond_the_audited_ones_unless_a_range_is_declared():
    datacheck.fit(classifier(), stream((9 * X[:32], Y[:32])), **LATER)
    with pytest.raises(NumericsError, match="step 4"):
        datacheck.fit(
            classifier(), stream((9 * X[:32], Y[:32])), guard={"ranges": {"x": (-5, 5)}}, **LATER
        )


def test_a_schemas_ranges_hold_in_every_step():
    schema = pa.DataFrameSchema({"x": pa.Column(checks=pa.Check.le(5))})
    with pytest.raises(NumericsError, match=r"step 4: values outside \[-inf, 5\].*input 'x'"):
        datacheck.fit(classifier(), stream((9 * X[:32], Y[:32])), schema=schema, **LATER)


def test_a_range_whose_breach_was_waived_does_not_stop_training():
    schema = pa.DataFrameSchema({"x": pa.Column(checks=pa.Check.le(2))})
    waive = [{"check": "schema", "reason": "A few are larger."}]
    [finding] = datacheck.fit(
        classifier(), X, Y, schema=schema, waive=waive, **QUIET
    ).audit.findings
    assert finding.waived


def test_the_users_own_range_comes_before_that_of_the_loss():
    model = two_inputs(True)
    with pytest.raises(NumericsError, match=r"outside \[0, 0.5\]"):
        datacheck.fit(model, KEYED, Y, guard={"ranges": {model.output_names[0]: (0, 0.5)}}, **QUIET)


def test_waived_infinities_train_and_a_waived_nan_that_does_harm_is_stopped():
    waiver = {"waive": [{"check": "non-finite", "reason": "Meant."}], **QUIET}
    x = spoilt(X, (9, 1), -np.inf)
    datacheck.fit(classifier(layers.Softmax()), x, Y, **waiver)

    model = classifier()
    with pytest.raises(NumericsError):
        datacheck.fit(model, spoilt(X, (9, 1), np.nan), Y, **waiver)
    assert np.isfinite(model.get_weights()[0]).all()


def test_the_watch_is_on_once_unless_turned_off(monkeypatch):
    started = []
    monkeypatch.setattr(Watch, "on_train_begin", lambda self, logs=None: started.append(self))
    monkeypatch.setattr(Watch, "on_train_end", lambda self, logs=None: None)
    model, callbacks = classifier(), [Watch()]

    datacheck.fit(model, X, Y, guard=False, **DRY)
    datacheck.fit(model, X, Y, watch=False, **DRY)
    datacheck.fit(model, X, Y, callbacks=callbacks, **DRY)
    assert started == callbacks
    with datacheck.guard(model):
        datacheck.fit(model, X, Y, **DRY)
    assert len(started) == 2


@pytest.mark.filterwarnings("ignore:The structure of `inputs`")
@pytest.mark.parametrize("has_spare", [False, True])
@pytest.mark.parametrize("is_keyed_in_training", [False, True])
def test_a_validation_loader_may_nest_its_arrays_otherwise(is_keyed_in_training, has_spare):
    inputs = [keras.Input((2,), name=name) for name in ("wind", "heat")]
    joined = layers.Concatenate()(inputs)
    model = keras.Model(inputs, layers.Dense(1, "sigmoid", name="storm")(joined))
    model.compile("sgd", "binary_crossentropy")

    def nested(rows, is_keyed):
        wind, heat = X[rows, :2], X[rows, 2:]
        spare = {"row": np.arange(N)[rows]} if has_spare else {}
        return {"wind": wind, "heat": heat} | spare if is_keyed else (wind, heat), Y[rows]

    def val(start):
        return batches(*nested(slice(start, None), not is_keyed_in_training))

    train = nested(slice(192), is_keyed_in_training)
    [leak] = refusal(model, *train, validation_data=val(160))
    assert (leak.check, leak.count) == ("split-duplicates", 32)
    history = datacheck.fit(model, *train, validation_data=val(192), **QUIET)
    assert history.audit.findings == []
    assert np.isfinite(history.history["val_loss"]).all()
