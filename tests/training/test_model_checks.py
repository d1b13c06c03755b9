"""`output-loss-mismatch` and `invalid-labels`, on real Keras models."""

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, losses

import datacheck
from datacheck.auditing import run_audit
from datacheck.options import Options
from datacheck.training.gate import model_facts

MISMATCH, INVALID = "output-loss-mismatch", "invalid-labels"
N = 120
rng = np.random.default_rng(0)
X = rng.normal(size=(N, 5)).astype("float32")
CLASSES = rng.integers(0, 3, N)
ONE_HOT = np.eye(3, dtype="float32")[CLASSES]
BITS = rng.integers(0, 2, N)
MULTI = rng.integers(0, 2, (N, 3))
SIGNED = rng.normal(size=N).astype("float32")
SHARES = rng.dirichlet(np.ones(3), N).astype("float32")

BCE, CCE, SPARSE = (
    "binary_crossentropy",
    "categorical_crossentropy",
    "sparse_categorical_crossentropy",
)
BCE_LOGITS = losses.BinaryCrossentropy(from_logits=True)
CCE_LOGITS = losses.CategoricalCrossentropy(from_logits=True)
SPARSE_LOGITS = losses.SparseCategoricalCrossentropy(from_logits=True)


def stack(*parts):
    return keras.Sequential([keras.Input((5,)), *parts])


def dense(units, activation=None):
    return lambda: stack(layers.Dense(units, activation))


def then(units, *makers, activation=None):
    return lambda: stack(layers.Dense(units, activation), *(make() for make in makers))


class Subclassed(keras.Model):
    def __init__(self, units, activation=None, after=lambda logits: logits):
        super().__init__()
        self.blocks = [layers.Dense(4, "relu"), layers.Dense(units, activation)]
        self.after = after

    def call(self, x):
        return self.after(self.blocks[1](self.blocks[0](x)))


def compiled(build, loss, **options):
    model = build()
    model.compile("sgd", loss, **options)
    return model


def audit(model, x, y, sample_weight=None):
    facts = model_facts(model, *keras.tree.map_structure(lambda each: each[:8], (x, y)))
    options = Options(select=(MISMATCH, INVALID))
    report = run_audit({"train": (x, y, sample_weight)}, options, [], facts)
    assert "crashed" not in [result.status for result in report.checks.values()], report
    return report


def mended(finding, **variables):
    variables |= {"keras": keras, "np": np}
    exec(finding.fix, variables)
    return variables


def changed(labels, at, value):
    labels = np.array(labels, np.result_type(labels, np.asarray(value)))
    labels[at] = value
    return labels


class PlainSquares(losses.Loss):
    def call(self, y_true, y_pred):
        return keras.ops.square(y_true - y_pred)


class CarefulSquares(losses.Loss):
    def call(self, y_true, y_pred):
        return keras.ops.square(y_true - y_pred[:, 0])


def to_rows():
    return layers.Reshape((3, 1))


def to_steps():
    return layers.RepeatVector(2)


ERRORS = {
    "relu argument": (dense(3, "relu"), SPARSE_LOGITS, CLASSES, "acts on the logits"),
    "relu layer": (then(1, layers.ReLU), BCE_LOGITS, BITS, "acts on the logits"),
    "activation layer": (then(3, lambda: layers.Activation("relu")), CCE_LOGITS, ONE_HOT, "ReLU"),
    "nested": (lambda: stack(dense(3, "relu")()), SPARSE_LOGITS, CLASSES, "ReLU"),
    "subclassed": (lambda: Subclassed(3, "relu"), SPARSE_LOGITS, CLASSES, "ReLU"),
    "reshaped": (then(3, to_rows, layers.Flatten, activation="relu"), CCE_LOGITS, ONE_HOT, "ReLU"),
    "dropout": (
        then(3, lambda: layers.Dropout(0.1), activation="relu"),
        CCE_LOGITS,
        ONE_HOT,
        "ReLU",
    ),
    "time distributed": (
        then(4, to_steps, lambda: layers.TimeDistributed(layers.Dense(3, "relu"))),
        SPARSE_LOGITS,
        np.column_stack([CLASSES, CLASSES]),
        "ReLU",
    ),
    "pooled relu": (
        then(1, to_steps, layers.GlobalMaxPooling1D, activation="relu"),
        BCE_LOGITS,
        BITS,
        "ReLU",
    ),
    "relu, softmax": (then(3, layers.Softmax, activation="relu"), SPARSE, CLASSES, "that follows"),
    "softmax twice": (then(3, layers.Softmax, activation="softmax"), CCE, ONE_HOT, "again"),
    "softmax as logits": (dense(3, "softmax"), SPARSE_LOGITS, CLASSES, "from_logits=True"),
    "sigmoid as logits": (dense(1, "sigmoid"), BCE_LOGITS, BITS, "from_logits=True"),
    "softmax layer": (
        then(3, layers.Softmax, to_rows, layers.Flatten),
        CCE_LOGITS,
        ONE_HOT,
        "True",
    ),
    "own softmax": (
        lambda: Subclassed(3, after=lambda z: tf.exp(z) / tf.reduce_sum(tf.exp(z), -1, True)),
        CCE_LOGITS,
        ONE_HOT,
        "from_logits=True",
    ),
    "raw logits": (dense(3), SPARSE, CLASSES, "raw logits"),
    "raw logits in 0..1": (
        lambda: stack(layers.Dense(1, None, True, "zeros", keras.initializers.Constant(0.5))),
        BCE,
        BITS,
        "raw logits",
    ),
    "raw logits for dice": (dense(3), "dice", MULTI, "raw logits"),
    "relu as probabilities": (dense(1, "relu"), BCE, BITS, "expects probabilities"),
    "tanh as probabilities": (dense(1, "tanh"), BCE, BITS, "expects probabilities"),
    "gelu as probabilities": (dense(3, "gelu"), CCE, ONE_HOT, "expects probabilities"),
    "softmax of one": (dense(1, "softmax"), BCE, BITS, "one unit"),
    "one category": (dense(1, "sigmoid"), CCE, BITS, "one unit"),
    "softmax, many labels": (dense(3, "softmax"), BCE, MULTI, "several classes at once"),
    "negative rate": (dense(1), "poisson", CLASSES, "logarithm"),
    "column against rows": (dense(3), "mse", SIGNED[:, None], "broadcast"),
    "rows against column": (dense(1), "mse", X[:, :3], "broadcast"),
    "vector against cube": (then(1, lambda: layers.Reshape((1, 1))), "mae", SIGNED, "broadcast"),
    "other width": (dense(2), "mse", X[:, :3], "do not match"),
    "loss class": (dense(1), PlainSquares(), SIGNED, "(n, n)"),
    "below relu": (dense(1, "relu"), "mse", SIGNED, "below 0"),
    "above sigmoid": (dense(1, "sigmoid"), "mse", abs(SIGNED), "above 1"),
    "beyond tanh": (dense(1, "tanh"), "huber", 3 * SIGNED, "below -1 or above 1"),
}
BAD_LABELS = {
    "from one": (dense(3, "softmax"), SPARSE, CLASSES + 1, "outside 0 to 2"),
    "stray class": (dense(3, "softmax"), SPARSE, changed(CLASSES, 99, 7), "1 of 120"),
    "unlabelled": (dense(3), SPARSE_LOGITS, changed(CLASSES, [50, 60], -1), "2 of 120"),
    "fraction": (dense(3), SPARSE_LOGITS, changed(CLASSES, 99, 1.5), "fractional"),
    "one-hot for sparse": (dense(3), SPARSE_LOGITS, ONE_HOT, "one-hot labels, but"),
    "numbers for one-hot": (dense(3, "softmax"), CCE, CLASSES, "class numbers, but"),
    "column for one-hot": (dense(3), CCE_LOGITS, CLASSES[:, None], "class numbers, but"),
    "signs": (dense(1, "sigmoid"), BCE, 2 * BITS - 1, "outside 0 to 1"),
    "bytes": (dense(3), BCE_LOGITS, (255 * MULTI).astype("uint8"), "outside 0 to 1"),
    "hinge": (dense(1), "hinge", BITS + 1, "other than -1 and 1"),
    "mixed hinge": (dense(1), "hinge", changed(2 * BITS - 1, 99, 0), "1 of 120"),
    "negative count": (dense(1, "softplus"), "poisson", changed(CLASSES, 99, -1), "negative"),
    "text": (dense(3, "softmax"), SPARSE, np.array(["a", "b", "c"], object)[CLASSES], "text"),
}
WARNINGS = {
    "tanh on logits": (dense(3, "tanh"), SPARSE_LOGITS, CLASSES, "between -1 and 1"),
    "sigmoid for classes": (dense(3, "sigmoid"), SPARSE, CLASSES, "for a softmax"),
    "softmax for bits": (dense(3, "softmax"), BCE, ONE_HOT, "for a sigmoid"),
    "a little below relu": (dense(1, "relu"), "mse", changed(abs(SIGNED), 3, -0.01), "below 0"),
    "empty row": (dense(3, "softmax"), CCE, changed(ONE_HOT, 99, 0), "1 of 120"),
    "percentage of zero": (dense(1), "mape", CLASSES, "divides"),
}
SOUND = {
    "logits": (dense(3), SPARSE_LOGITS, CLASSES[:, None]),
    "float classes": (dense(3, "softmax"), SPARSE, CLASSES.astype(float)),
    "log softmax": (dense(3, "log_softmax"), SPARSE_LOGITS, CLASSES),
    "soft labels": (dense(3, "softmax"), CCE, SHARES.astype("float16")),
    "soft bits": (dense(1, "sigmoid"), BCE, SHARES[:, 0]),
    "divergence": (dense(3, "softmax"), "kl_divergence", SHARES),
    "smoothing": (
        dense(3, "softmax"),
        losses.CategoricalCrossentropy(label_smoothing=0.1),
        ONE_HOT,
    ),
    "multi-label": (dense(3, "sigmoid"), BCE, MULTI.astype(bool)),
    "hard sigmoid": (dense(1, "hard_sigmoid"), BCE, BITS),
    "capped relu": (then(1, lambda: layers.ReLU(max_value=1)), BCE, BITS),
    "leaky logits": (then(3, lambda: layers.ReLU(negative_slope=0.2)), SPARSE_LOGITS, CLASSES),
    "soft-capped logits": (
        lambda: Subclassed(3, after=lambda z: 30 * tf.tanh(z)),
        CCE_LOGITS,
        ONE_HOT,
    ),
    "pooled relu maps": (
        then(3, to_steps, layers.GlobalAveragePooling1D, layers.Softmax, activation="relu"),
        SPARSE,
        CLASSES,
    ),
    "mixed classes": (lambda: Subclassed(3, "softmax", lambda p: p @ SHARES[:3]), CCE, ONE_HOT),
    "one of two": (lambda: Subclassed(2, "softmax", lambda p: p[:, 1]), BCE, BITS),
    "relu on amounts": (dense(1, "relu"), "mse", abs(SIGNED)),
    "softplus on counts": (dense(1, "softplus"), "poisson", CLASSES),
    "scaled sigmoid": (
        then(3, lambda: layers.Rescaling(255), activation="sigmoid"),
        "mse",
        255 * SHARES,
    ),
    "shifted relu": (lambda: Subclassed(1, "relu", lambda z: z - 10), "mse", SIGNED),
    "hinge on bits": (dense(1), "hinge", BITS),
    "hinge on signs": (dense(1, "tanh"), "squared_hinge", 2 * BITS - 1),
    "logits in 0..1": (
        lambda: stack(layers.Dense(1, None, True, "zeros", keras.initializers.Constant(0.5))),
        BCE_LOGITS,
        BITS,
    ),
    "vector and column": (dense(1), "mse", SIGNED),
    "ignored class": (
        dense(3, "softmax"),
        losses.SparseCategoricalCrossentropy(ignore_class=255),
        changed(CLASSES, 5, 255),
    ),
    "chosen by Keras": (dense(3, "softmax"), "crossentropy", CLASSES),
}


@pytest.mark.parametrize("case", [*ERRORS, *BAD_LABELS, *WARNINGS])
def test_the_fault_is_named_and_its_fix_passes(case):
    build, loss, y, words = (ERRORS | BAD_LABELS | WARNINGS)[case]
    model = compiled(build, loss)

    [finding] = audit(model, X, y).findings

    assert words in finding.message
    assert finding.severity == ("warning" if case in WARNINGS else "error")
    assert case in WARNINGS or finding.check == (MISMATCH if case in ERRORS else INVALID)
    after = mended(finding, model=model, x=X, y=y)
    assert audit(after["model"], after["x"], after["y"]).findings == []


@pytest.mark.parametrize("case", SOUND)
def test_look_alikes_pass(case):
    build, loss, y = SOUND[case]

    report = audit(compiled(build, loss), X, y)

    assert report.findings == []
    assert report.checks[MISMATCH].status == report.checks[INVALID].status == "passed"


def test_a_bare_operation_is_found_in_the_models_own_code():
    model = compiled(lambda: Subclassed(3, after=tf.nn.relu), SPARSE_LOGITS)
    [finding] = audit(model, X, CLASSES).findings
    assert f"the ReLU of {model.name!r}" in finding.fix


def test_a_relu_is_found_through_a_cast():
    keras.mixed_precision.set_global_policy("mixed_float16")
    model = compiled(
        then(3, lambda: layers.Identity(dtype="float32"), activation="relu"), CCE_LOGITS
    )
    [finding] = audit(model, X, ONE_HOT).findings
    assert "ReLU" in finding.message


@pytest.mark.filterwarnings("ignore:.*from_logits")
@pytest.mark.parametrize(("makers", "is_rescued"), [((), True), ((to_rows, layers.Flatten), False)])
def test_the_cause_says_whether_keras_reaches_the_logits(makers, is_rescued):
    model = compiled(then(3, *makers, activation="softmax"), CCE_LOGITS)
    right = losses.CategoricalCrossentropy()(ONE_HOT, model(X).numpy())

    [finding] = audit(model, X, ONE_HOT).findings

    assert np.isclose(CCE_LOGITS(ONE_HOT, model(X)), right, atol=1e-4) == is_rescued
    assert ("reaches behind" in finding.cause) == is_rescued


@pytest.mark.parametrize("loss", [CarefulSquares(), lambda y, z: (y - z[:, :1]) ** 2])
def test_a_custom_loss_is_skipped_with_the_reason(loss):
    report = audit(compiled(dense(1, "relu"), loss), X, SIGNED)
    assert report.findings == []
    assert "custom loss" in report.checks[MISMATCH].reason
    assert "custom loss" in report.checks[INVALID].reason


def sparse_by_hand(y, z):
    return tf.nn.sparse_softmax_cross_entropy_with_logits(tf.cast(y, "int32"), z)


@pytest.mark.parametrize(
    ("loss", "y", "wrong", "right", "words"),
    [
        (sparse_by_hand, CLASSES, "relu", None, "acts on the logits"),
        (lambda y, z: CCE_LOGITS(y, z), ONE_HOT, "relu", None, "acts on the logits"),
        (tf.nn.sigmoid_cross_entropy_with_logits, MULTI, "sigmoid", None, "squashes again"),
        (lambda y, z: losses.binary_crossentropy(y, z), MULTI, None, "sigmoid", "raw logits"),
        (
            lambda y, z: losses.categorical_crossentropy(y, z),
            ONE_HOT,
            None,
            "softmax",
            "raw logits",
        ),
    ],
)
def test_a_cross_entropy_inside_a_custom_loss_is_checked(loss, y, wrong, right, words):
    [finding] = audit(compiled(dense(3, wrong), loss), X, y).findings
    assert (finding.severity, words in finding.message) == ("error", True)
    assert audit(compiled(dense(3, right), loss), X, y).findings == []


def test_a_recurrent_last_layer_cannot_go_beyond_one():
    model = compiled(lambda: stack(layers.Reshape((5, 1)), layers.SimpleRNN(1)), "mse")
    [finding] = audit(model, X, 3 * SIGNED).findings
    assert "below -1 or above 1" in finding.message
    assert audit(model, X, np.tanh(SIGNED)).findings == []


def test_a_batch_size_that_the_graph_does_not_know_is_no_mismatch():
    words = layers.TextVectorization(vocabulary=["a", "b"], output_mode="multi_hot")
    model = compiled(lambda: keras.Sequential([words, layers.Dense(3)]), SPARSE_LOGITS)
    texts = np.array(["a", "b", "a b"], object)[CLASSES]

    assert model_facts(model, texts[:8], CLASSES[:8]).heads[0].shape == (None, 3)
    assert audit(model, texts, CLASSES).findings == []


def test_a_stock_loss_inside_a_custom_one_is_its_own_business():
    def where_known(y, z):
        return BCE_LOGITS(y, z, keras.ops.cast(y >= 0, "float32"))

    assert audit(compiled(dense(1), where_known), X, CLASSES - 1).findings == []


class OwnStep(keras.Sequential):
    prepare = staticmethod(lambda y, z: (y, z))

    def train_step(self, data):
        with tf.GradientTape() as tape:
            y, z = self.prepare(data[1], self(data[0], training=True))
            loss = self.compute_loss(y=y, y_pred=z)
        self.optimizer.apply(tape.gradient(loss, self.trainable_weights), self.trainable_weights)
        return {"loss": loss}


def test_an_own_step_is_judged_by_what_it_gives_the_loss():
    sound = compiled(lambda: OwnStep([layers.Dense(3)]), CCE)
    sound.prepare = lambda y, z: (tf.one_hot(y - 1, 3), tf.nn.softmax(z))
    faulty = compiled(lambda: OwnStep([layers.Dense(3)]), SPARSE)

    assert audit(sound, X, CLASSES + 1).findings == []
    assert {each.check for each in audit(faulty, X, CLASSES + 1).findings} == {MISMATCH, INVALID}
    assert not faulty.optimizer.built


class OwnLoss(keras.Sequential):
    """Compiled without a loss, and gives no weight to labels of -1."""

    def train_step(self, data):
        x, y = data
        return {"loss": BCE_LOGITS(y, self(x), sample_weight=tf.cast(y >= 0, "float32"))}


def test_a_loss_that_an_own_step_holds_is_checked_too():
    [error] = audit(compiled(lambda: OwnLoss([layers.Dense(1, "sigmoid")]), None), X, BITS).findings
    [doubt] = audit(compiled(lambda: OwnLoss([layers.Dense(1)]), None), X, CLASSES - 1).findings

    assert (error.severity, doubt.severity) == ("error", "warning")
    assert mended(error)["loss"].from_logits is False


@pytest.mark.parametrize("keyed", ["list", "names", "dict", "one loss"])
def test_each_output_is_paired_with_its_own_loss_and_labels(keyed):
    inputs = keras.Input((5,))
    outputs = [layers.Dense(1, "sigmoid", name="wet")(inputs), layers.Dense(3, name="kind")(inputs)]
    y, loss, feature = (BITS, CLASSES), [BCE, SPARSE], "y.1"
    if keyed == "one loss":
        y, loss = (BITS, MULTI), BCE
    elif keyed != "list":
        y, loss, feature = {"wet": BITS, "kind": CLASSES}, {"wet": BCE, "kind": SPARSE}, "y.kind"
    if keyed == "dict":
        outputs = dict(zip(y, outputs, strict=True))
    model = compiled(lambda: keras.Model(inputs, outputs), loss)

    [finding] = audit(model, X, y).findings

    assert (finding.feature, "'kind'" in finding.message) == (feature, True)
    assert audit(mended(finding, model=model)["model"], X, y).findings == []


def test_counts_are_exact_across_blocks(monkeypatch):
    monkeypatch.setattr("datacheck.sources.named_arrays.BLOCK_BYTES", 320)
    monkeypatch.setattr("datacheck.sources.named_arrays.SHARD_BYTES", 1000)
    y = changed(CLASSES, [0, 41, 42, 119], 9)

    [finding] = audit(compiled(dense(3), SPARSE_LOGITS), X, y).findings

    assert (finding.count, finding.total, list(finding.samples)) == (4, N, [0, 41, 42, 119])


def test_labels_without_weight_or_under_a_mask_are_left_alone():
    model, y = compiled(dense(1), BCE_LOGITS), changed(BITS, [4, 90], -1)
    assert audit(model, X, y, (y >= 0).astype(float)).findings == []
    assert audit(model, X, np.ma.masked_less(y, 0)).findings == []
    assert audit(model, X, y, np.ones(N)).findings[0].count == 2


def test_padding_behind_a_keras_mask_is_only_a_warning():
    model = keras.Sequential([layers.Embedding(3, 4, mask_zero=True), layers.Dense(1)])
    model.compile("sgd", BCE_LOGITS)
    [finding] = audit(model, MULTI, np.where(MULTI, 1, -1)).findings
    assert finding.severity == "warning"


@pytest.mark.parametrize("weights", [changed(np.ones(N), [3, 70], [-1, np.nan]), np.zeros(N)])
def test_bad_sample_weights_are_found_whatever_the_loss(weights):
    model = compiled(dense(1), CarefulSquares())

    [finding] = audit(model, X, SIGNED, weights).findings

    assert (finding.check, finding.count) == (INVALID, 2 if weights.any() else N)
    assert not audit(
        model, X, SIGNED, mended(finding, sample_weight=weights)["sample_weight"]
    ).findings


def test_without_a_model_both_are_skipped():
    checks = datacheck.audit((X, CLASSES)).checks
    assert checks[MISMATCH].reason == checks[INVALID].reason == "there is no model"
