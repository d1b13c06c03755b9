"""The guard on each kind of model, batch and fault."""

import pickle
import subprocess
import sys
from pathlib import Path

import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers, ops

from datacheck.errors import NumericsError, UsageError
from datacheck.training.hooks import guard, load_batch, replay
from datacheck.training.hooks.saved import save_batch


def data(rows=8):
    x = np.random.default_rng(0).uniform(0.1, 1, (rows, 3)).astype("float32")
    return x, x.sum(axis=1, keepdims=True)


def chain(*middle, optimizer="sgd", loss="mse"):
    model = keras.Sequential([keras.Input((3,)), *middle, layers.Dense(1, name="head")])
    model.compile(optimizer, loss)
    return model


def stopped(model, *batch, **options):
    """The error from one guarded step, which must have changed no weight."""
    before = model.get_weights()
    with pytest.raises(NumericsError) as caught, guard(model, **options):
        model.train_on_batch(*batch)
    if before:
        np.testing.assert_equal(model.get_weights(), before)
    return caught.value


def place(error):
    return error.phase, error.layer, error.rows


def test_the_message_names_the_step_the_rows_the_cause_and_the_file():
    x, y = data(24)
    x[[17, 20], 1] = np.nan, np.inf
    model = chain()

    with pytest.raises(NumericsError) as caught, guard(model, save_to="run"):
        model.fit(x, y, batch_size=8, shuffle=False, verbose=0)

    error = pickle.loads(pickle.dumps(caught.value))
    first, why, fix, _, saved = str(error).splitlines()
    assert first == "step 2: NaN and inf in input 'x' (2 of 24 values; rows 1, 4 of the batch)"
    assert "Masked" in why
    assert "filled" in fix
    assert error.path == str(Path("run/step-2.npz").absolute())
    assert error.path in saved


def two_by_two():
    rain, wind = keras.Input((3,), name="rain"), keras.Input((3,), name="wind")
    shared = layers.Dense(2)
    joined = layers.Concatenate()([shared(rain), shared(wind)])
    heads = [layers.Dense(1, name=name)(joined) for name in ("soon", "late")]
    model = keras.Model([rain, wind], heads)
    model.compile("sgd", ["mse", "mse"])
    return model


def test_inputs_labels_and_weights_are_named_as_the_model_names_them():
    model = two_by_two()
    x, y = data()
    bad_x, bad_y, bad_weights = x.copy(), y.copy(), np.ones(8, "float32")
    bad_x[2], bad_y[3], bad_weights[4] = np.nan, -np.inf, np.nan

    assert place(stopped(model, [x, bad_x], [y, y])) == ("input", "wind", (2,))
    assert place(stopped(model, {"rain": bad_x, "wind": x}, [y, y])) == ("input", "rain", (2,))
    assert place(stopped(model, [x, x], [y, bad_y])) == ("label", "late", (3,))
    error = stopped(model, [x, x], [y, y], bad_weights)
    assert place(error) == ("sample_weight", "sample_weight", (4,))


def test_ranges_are_inclusive_and_the_most_particular_name_wins():
    model = two_by_two()
    x, y = data()
    x[0, 0] = 0.1  # a little above 0.1 in float32
    x = np.minimum(x, np.float32(0.1))
    ranges = {"x": (0, 0.1), "wind": (None, 50)}

    with guard(model, ranges=ranges):
        model.train_on_batch([x, -x], [y, y])
        x[5, 1] = -9999
        with pytest.raises(NumericsError, match=r"outside \[0, 0.1\], such as -9999") as caught:
            model.train_on_batch([x, x], [y, y])

    assert place(caught.value) == ("input", "rain", (5,))


@pytest.mark.parametrize("bounds", [(-9, 9), (None, 9), (-9, None)])
def test_a_range_hides_no_nan_or_infinity(bounds):
    model = keras.Sequential([layers.Lambda(lambda x: ops.cast(x > 0, "float32")), layers.Dense(1)])
    model.compile("sgd", "mse")
    x, y = data()

    with guard(model, ranges={"x": bounds}, save_to=None):
        for value in (np.nan, np.inf, -np.inf):
            x[3, 1] = value
            with pytest.raises(NumericsError) as caught:
                model.train_on_batch(x, y)
            assert place(caught.value) == ("input", "x", (3,))


def test_a_label_or_index_that_would_crash_tensorflow_is_named():
    model = keras.Sequential([layers.Embedding(10, 2), layers.Flatten(), layers.Dense(3)])
    model.compile("adam", keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    words, classes = np.array([[1, 2], [3, 9]]), np.array([0, 2])

    with guard(model, ranges={"x": (0, 9), "y": (0, 2)}):
        model.train_on_batch(words, classes)
        with pytest.raises(NumericsError, match=r"label 'y'.*row 1 "):
            model.train_on_batch(words, classes + 1)
        with pytest.raises(NumericsError, match=r"input 'x'.*row 1 "):
            model.train_on_batch(words + 1, classes)
    with pytest.raises(tf.errors.InvalidArgumentError), guard(model):
        model.train_on_batch(words + 1, classes)


class Log(layers.Layer):
    def call(self, x):
        return ops.log(x)


class Block(layers.Layer):
    """Makes its layers only when it is built."""

    def build(self, shape):
        self.norm = layers.BatchNormalization()
        self.log = Log(name="log")

    def call(self, x):
        return self.norm(x) + self.log(x)


class Subclassed(keras.Model):
    def __init__(self):
        super().__init__()
        self.inner = keras.Sequential([Block(name="block")], name="inner")
        self.head = layers.Dense(1)

    def call(self, x):
        return self.head(self.inner(x))


def test_a_nested_model_may_be_compiled_and_built_inside_the_guard():
    x, y = data()
    x[6, 0] = -1
    model = Subclassed()

    with pytest.raises(NumericsError, match="'inner/block/log'") as caught, guard(model):
        model.compile("adam", "mse")
        model.fit(x, y, shuffle=False, verbose=0)

    assert place(caught.value) == ("forward", "log", (6,))
    np.testing.assert_array_equal(model.inner.layers[0].norm.moving_mean.value, 0)


def test_a_log_of_zero_is_blamed_and_not_the_layer_that_it_breaks():
    x, y = data()
    x[1] = 0

    error = stopped(chain(Log(name="log")), x, y)

    assert place(error) == ("forward", "log", (1,))
    assert "-inf in the output of layer 'log'" in str(error)
    assert "'head'" in str(error)


def test_a_bare_operation_in_a_functional_model_is_named():
    inputs = keras.Input((3,))
    model = keras.Model(inputs, layers.Dense(1)(ops.sqrt(inputs)))
    model.compile("sgd", "mse")
    x, y = data()

    assert "(Sqrt)" in str(stopped(model, -x, y))


def test_a_mask_of_minus_infinity_passes_until_it_covers_a_whole_row():
    mask = layers.Lambda(lambda x: ops.where(x > 0.5, x, -np.inf), name="mask")
    model = chain(mask, layers.Softmax())
    x, y = data()
    x[:, 0] = 0.9

    with guard(model):
        assert np.isfinite(model.train_on_batch(x, y))
        x[3] = 0
        with pytest.raises(NumericsError, match="whole row") as caught:
            model.train_on_batch(x, y)

    assert caught.value.layer == "mask"


def test_finite_inputs_whose_sum_overflows_pass():
    model = chain(layers.Softmax())
    x, y = data()
    x[:, 1:] = np.finfo("float32").min

    with guard(model):
        model.train_on_batch(x, y)

    assert int(model.optimizer.iterations) == 1


def test_nan_that_the_model_handles_can_be_allowed():
    model = chain(layers.Rescaling(2, name="scale"), layers.Lambda(ops.nan_to_num))
    x, y = data()
    x[0, 0] = np.nan
    assert stopped(model, x, y, allow="x").layer == "scale"

    with guard(model, allow=["x", "scale"]):
        assert np.isfinite(model.train_on_batch(x, y))


def test_an_allowed_nan_neither_breaks_a_range_nor_hides_a_breach():
    model = chain(layers.Lambda(lambda x: ops.where(ops.isnan(x), 0.0, x)))
    x, y = data()
    x[::2, 0] = np.nan

    with guard(model, ranges={"x": (0, 9)}, allow="x"):
        model.train_on_batch(np.full_like(x, np.nan), y)
        model.train_on_batch(x, y)
        x[3, 1] = 10
        with pytest.raises(NumericsError, match="outside") as caught:
            model.train_on_batch(x, y)

    assert (caught.value.step, caught.value.rows) == (2, (3,))


def test_faults_in_the_loss_are_named():
    def log_error(y, predicted):
        return ops.log(-ops.abs(predicted))

    def distance(y, predicted):
        return ops.sqrt(ops.square(predicted))

    x, y = data()
    assert place(stopped(chain(loss=log_error), x, y)) == ("loss", "log_error", ())
    x[2] = 0
    assert place(stopped(chain(loss=distance), x, y)) == ("backward", "loss", (2,))


def test_a_huge_fill_value_that_spoils_only_batch_statistics_is_the_cause():
    x, y = data()
    x[4, 0] = 1e20

    error = stopped(chain(layers.BatchNormalization(name="norm")), x, y)

    assert (error.layer, error.rows) == ("norm", (4,))
    assert "1e+20 in input 'x'" in str(error)


def test_divergence_stops_while_the_weights_are_finite():
    model = chain(layers.Dense(4), optimizer=keras.optimizers.SGD(10.0))

    with pytest.raises(NumericsError, match="learning rate"), guard(model):
        model.fit(*data(), epochs=30, verbose=0)

    assert all(np.isfinite(weight).all() for weight in model.get_weights())


def test_a_nan_learning_rate_is_stopped():
    model = chain(optimizer=keras.optimizers.SGD(lambda: tf.constant(np.nan)))

    assert f"rate of {model.optimizer.name!r} is nan" in str(stopped(model, *data()))


def test_weights_spoilt_by_the_last_update_are_reported():
    model = chain(optimizer=keras.optimizers.Adam(epsilon=0.0))
    x, y = data()
    x[:, 0] = 0

    with pytest.raises(NumericsError, match="epsilon") as caught, guard(model):
        model.train_on_batch(x, y)

    assert place(caught.value) == ("weights", "head", ())


def test_a_fault_that_only_the_graph_shows_keeps_the_graphs_name():
    flaky = layers.Lambda(lambda x: x if tf.executing_eagerly() else x * np.nan, name="flaky")

    error = stopped(chain(flaky), *data())

    assert place(error) == ("forward", "flaky", ())
    assert "replay did not show it" in str(error)


class Gan(keras.Model):
    """The critic is updated first; then a row of zeros gives the maker a NaN gradient."""

    def __init__(self, own_function):
        super().__init__()
        length = layers.Lambda(lambda x: ops.sqrt(x * x), name="length")
        self.maker = keras.Sequential([layers.Dense(3, use_bias=False), length])
        self.critic = keras.Sequential([layers.BatchNormalization(), layers.Dense(1)])
        self.optimizers = [keras.optimizers.Adam(), keras.optimizers.RMSprop()]
        if own_function:
            self.train_step = tf.function(self.train_step)

    def train_step(self, real):
        logs = {}
        for sign, part, optimizer in zip((1, -1), self.layers[::-1], self.optimizers, strict=True):
            with tf.GradientTape() as tape:
                scores = self.critic(tf.concat([real, self.maker(real)], 0), training=True)
                logs[f"{part.name}_loss"] = loss = sign * tf.reduce_mean(scores**2)
            weights = part.trainable_weights
            optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights, strict=True))
        return logs


@pytest.mark.parametrize("own_function", [False, True])
def test_every_update_of_a_bad_custom_step_is_undone(own_function):
    def build():
        keras.utils.set_random_seed(0)
        gan = Gan(own_function)
        gan.compile()
        return gan

    def state(gan):
        variables = gan.variables + [v for optimizer in gan.optimizers for v in optimizer.variables]
        return [variable.value.numpy() for variable in variables]

    x, _ = data(24)
    x[19] = 0
    bare = build()
    bare.fit(x[:16], batch_size=8, shuffle=False, verbose=0)
    gan = build()

    with pytest.raises(NumericsError) as caught, guard(gan):
        gan.fit(x, batch_size=8, shuffle=False, verbose=0)

    assert (caught.value.step, *place(caught.value)) == (2, "backward", "length", (3,))
    np.testing.assert_equal(state(gan), state(bare))


def test_text_and_masked_sequences_train_as_they_do_bare():
    def build():
        keras.utils.set_random_seed(0)
        text, size = keras.Input((), dtype="string"), keras.Input((3,))
        words = layers.TextVectorization(vocabulary=["rain", "sun"])(text)
        summary = layers.LSTM(2, dropout=0.2)(layers.Embedding(4, 2, mask_zero=True)(words))
        output = layers.Dense(1)(layers.Concatenate()([summary, size]))
        model = keras.Model({"text": text, "size": size}, output)
        model.compile("adam", "mse")
        return model

    x, y = data(2)
    batch = {"text": tf.constant(["rain rain sun", "sun"]), "size": x}
    bare, model = build(), build()
    bare.train_on_batch(batch, y)

    with guard(model):
        model.train_on_batch(batch, y)
        with pytest.raises(NumericsError) as caught:
            model.train_on_batch(batch, y * 1e30)

    assert caught.value.phase == "loss"
    np.testing.assert_equal(model.get_weights(), bare.get_weights())
    assert load_batch(caught.value.path)[0]["text"].numpy().tolist() == [b"rain rain sun", b"sun"]


def test_residual_blocks_train_as_they_do_bare():
    def build():
        keras.utils.set_random_seed(0)
        inputs = keras.Input((3,))
        block = layers.BatchNormalization()(layers.Dense(3)(inputs))
        model = keras.Model(inputs, layers.Dense(1)(layers.Add()([inputs, block])))
        model.compile("adam", "mse")
        return model

    bare, model = build(), build()
    bare.fit(*data(64), batch_size=8, shuffle=False, verbose=0)
    with guard(model):
        model.fit(*data(64), batch_size=8, shuffle=False, verbose=0)

    np.testing.assert_equal(model.get_weights(), bare.get_weights())


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_a_sum_of_three_terms_trains_as_it_does_bare_within_rounding(optimizer):
    def build():
        keras.utils.set_random_seed(0)
        inputs = keras.Input((3,))
        block = layers.BatchNormalization()(layers.Dense(3, name="shifted")(inputs))
        total = layers.Add()([inputs, block, layers.Dense(3)(inputs)])
        model = keras.Model(inputs, layers.Dense(1)(total))
        model.compile(optimizer, "mse")
        return model

    bare, model = build(), build()
    expected = bare.fit(*data(64), batch_size=8, shuffle=False, verbose=0)
    with guard(model):
        history = model.fit(*data(64), batch_size=8, shuffle=False, verbose=0)

    np.testing.assert_allclose(history.history["loss"], expected.history["loss"], rtol=1e-5)
    # Normalisation cancels this bias, so its gradient is rounding alone, which Adam scales up.
    is_noise = {"shifted/bias", "moving_mean"} if optimizer == "adam" else set()
    for weight, twin in zip(model.weights, bare.weights, strict=True):
        if is_noise.isdisjoint({weight.path, weight.name}):
            np.testing.assert_allclose(weight.numpy(), twin.numpy(), atol=1e-6)


class RowMeans(layers.Layer):
    def call(self, x):
        rows = tf.sparse.to_dense(x) if isinstance(x, tf.SparseTensor) else x
        return tf.reduce_mean(rows, axis=1)[:, None]


@pytest.mark.parametrize("convert", [tf.RaggedTensor.from_tensor, tf.sparse.from_dense])
def test_ragged_and_sparse_inputs_are_checked_by_row(convert):
    class Means(keras.Model):
        def __init__(self):
            super().__init__()
            self.means, self.head = RowMeans(), layers.Dense(1)

        def call(self, x):
            return self.head(self.means(x))

    model = Means()
    model.compile("sgd", "mse")
    x, y = data()
    x[5, 2] = np.inf

    error = stopped(model, convert(x), y)

    assert place(error) == ("input", "x", (5,))
    assert type(load_batch(error.path)[0]) is type(convert(x))


def test_the_hooks_come_off_even_after_an_error():
    hooked = (keras.Operation, keras.losses.Loss, keras.optimizers.Optimizer)
    classes = [dict(vars(each)) for each in hooked]
    model = chain()
    x, y = data()
    model.train_on_batch(x, y)
    attributes = set(vars(model))

    stopped(model, x * np.nan, y)

    assert set(vars(model)) == attributes
    assert [dict(vars(each)) for each in hooked] == classes
    assert np.isnan(model.train_on_batch(x * np.nan, y))


def test_a_checkpoint_made_while_guarded_loads_without_datacheck():
    model = chain(layers.BatchNormalization())
    with guard(model):
        model.fit(*data(), verbose=0, callbacks=[keras.callbacks.ModelCheckpoint("best.keras")])

    script = (
        "import sys; sys.modules['datacheck'] = None; import keras; "
        "print(keras.saving.load_model('best.keras').get_weights()[-1].item())"
    )
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    assert float(loaded.stdout) == model.get_weights()[-1].item()


def test_a_saved_batch_replays_and_is_never_overwritten():
    model = chain(Log(name="log"))
    x, y = data()
    first, second = stopped(model, -x, y), stopped(model, x - 0.5, y)
    np.testing.assert_array_equal(np.load(first.path)["x"], -x)

    with pytest.raises(NumericsError) as caught:
        replay(model, second.path)
    assert place(caught.value) == place(second)

    mended = chain(layers.BatchNormalization())
    before = mended.get_weights()
    replay(mended, second.path)
    np.testing.assert_equal(mended.get_weights(), before)


def test_every_kind_of_tensor_survives_saving():
    x = {
        "a/b": tf.constant([b"ends in zero\0", b"\xff", b""]),
        "half": (tf.constant([1.5], tf.bfloat16), None, [tf.constant(True)]),
        "ragged": tf.ragged.constant([[[1], []], [[2, 3]]]),
    }

    assert repr(load_batch(save_batch(Path(), 0, (x,)))) == repr((x,))


def test_other_files_are_refused():
    Path("text.npz").write_text("not a zip")
    np.savez("later.npz", version=2)
    np.savez("pickled.npz", version=np.array({}, object))

    for name in ("text.npz", "pickled.npz", "absent.npz"):
        with pytest.raises(UsageError, match="not a batch"):
            load_batch(name)
    with pytest.raises(UsageError, match="version 2"):
        load_batch("later.npz")


def test_the_error_is_raised_whether_or_not_the_batch_is_saved():
    x, y = data()
    model = chain()
    assert stopped(model, x * np.nan, y, save_to=None).path is None
    assert not list(Path().iterdir())

    Path("taken").touch()
    assert "could not be saved" in str(stopped(model, x * np.nan, y, save_to="taken"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"ranges": {"rian": (0, 1)}}, "did you mean 'rain'"),
        ({"ranges": {"x": (1, 0)}}, "low <= high"),
        ({"ranges": {"x": 1}}, "low <= high"),
        ({"allow": "sooon"}, "did you mean 'soon'"),
    ],
)
def test_a_mistaken_option_is_refused_before_any_update(options, message):
    model = two_by_two()
    x, y = data()

    with pytest.raises(UsageError, match=message), guard(model, **options):
        model.train_on_batch([x, x], [y, y])

    assert int(model.optimizer.iterations) == 0


def test_what_cannot_be_guarded_is_refused():
    model = chain()
    with pytest.raises(UsageError, match="Keras 3 model"), guard(model.layers[0]):
        pass
    with pytest.raises(UsageError, match="already guarded"), guard(model), guard(model):
        pass
