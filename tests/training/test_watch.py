import keras
import numpy as np
import pytest
import tensorflow as tf
from keras import layers
from rich.console import Console
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from datacheck.errors import UsageError
from datacheck.training.hooks import guard
from datacheck.training.watch import Watch, layer_statistics


def data(rows=1600):
    x = np.random.default_rng(0).normal(size=(rows, 6)).astype("float32")
    return x, (x[:, :1] + x[:, 1:2] > 0).astype("float32")


def classifier(*hidden, optimizer="adam", shape=(6,), **options):
    hidden = hidden or [layers.Dense(16, "relu", name="hidden")]
    model = keras.Sequential([keras.Input(shape), *hidden, layers.Dense(1, "sigmoid", name="out")])
    model.compile(optimizer, "binary_crossentropy", **options)
    return model


def watch(model, *source, watcher=None, **options):
    """What the watch says, by kind."""
    watcher = watcher or Watch()
    with guard(model):
        model.fit(*source, verbose=0, callbacks=[watcher], **options)
    kinds = {notice.kind: notice for notice in watcher.notices}
    assert len(kinds) == len(watcher.notices), "each is said once"
    return kinds


def test_dead_units_collapse_the_output_and_stall_the_loss(capsys):
    bias = keras.initializers.Constant(-50)
    model = classifier(
        layers.Dense(16, "relu", bias_initializer=bias, name="hidden"), layers.Dropout(0.5)
    )

    said = watch(model, *data(), epochs=5)

    assert set(said) == {"dead-units", "collapsed-outputs", "stuck-loss"}
    assert said["dead-units"].layer == "hidden"
    assert "16 of 16" in said["dead-units"].message
    assert said["dead-units"].step < said["stuck-loss"].step < 200
    assert said["collapsed-outputs"].step < 50
    printed = capsys.readouterr()
    assert not printed.out
    assert all(printed.err.count(str(notice)) == 1 for notice in said.values())


def test_a_relu_on_logits_is_named():
    bias = keras.initializers.Constant(-5)
    model = keras.Sequential([layers.Dense(1, "relu", bias_initializer=bias, name="logits")])
    model.compile("adam", keras.losses.BinaryCrossentropy(from_logits=True), steps_per_execution=4)

    said = watch(model, *data(), epochs=2)

    assert said["dead-units"].layer == "logits"
    assert said["collapsed-outputs"].message == "the output is 0 for every input"


def test_labels_out_of_step_leave_the_loss_stuck():
    x, y = data(6400)

    assert set(watch(classifier(), x, np.roll(y, 1), epochs=4)) == {"stuck-loss"}


def test_a_learning_rate_of_zero_is_named():
    said = watch(classifier(optimizer=keras.optimizers.SGD(0.0)), *data(), epochs=8)

    assert "learning rate is 0" in said["stuck-loss"].cause


@pytest.mark.parametrize(("fresh", "noticed_by"), [(0, 5), (50, 90)])
def test_a_loader_that_sticks_on_one_batch_is_noticed(fresh, noticed_by):
    x, y = data()
    batches = tf.data.Dataset.from_tensor_slices((x, y)).batch(32)
    stuck = batches.take(fresh).concatenate(batches.take(1).repeat())

    said = watch(classifier(), stuck, steps_per_epoch=100, shuffle=False)

    assert fresh < said["repeated-batch"].step <= noticed_by


def test_unbalanced_weights_are_named():
    wide = layers.Dense(8, "tanh", kernel_initializer=keras.initializers.RandomNormal(stddev=500))

    assert watch(classifier(wide), *data(320))["unbalanced-weights"].layer == wide.name


def test_full_batch_training_is_healthy():
    assert not watch(classifier(), *data(64), batch_size=64, epochs=45, shuffle=False)


def test_a_converged_model_on_noisy_labels_is_healthy():
    x, y = data()
    y[::4] = 1 - y[::4]
    model = classifier(layers.Identity(), optimizer=keras.optimizers.Adam(0.02))

    assert not watch(model, x, y, epochs=7)
    assert not watch(model, x, y, epochs=7)


def test_rare_events_in_mostly_blank_frames_are_healthy():
    rng = np.random.default_rng(0)
    y = rng.random((1600, 1)) < 0.03
    x = rng.random((1600, 6, 6, 1)) * y[..., None, None]
    convolution = [layers.Conv2D(4, 3), layers.BatchNormalization(), layers.ReLU()]
    model = classifier(*convolution, layers.GlobalAveragePooling2D(), shape=(6, 6, 1))

    assert not watch(model, x, y, epochs=4)


def test_tiny_labels_in_batches_of_one_are_healthy():
    x, _ = data(400)
    model = keras.Sequential([layers.Dense(1, kernel_initializer="zeros")])
    model.compile("sgd", "mse")

    assert not watch(model, x, 1e-7 * x[:, :1], batch_size=1)


def test_a_model_without_a_forward_pass_is_still_watched():
    class OnlyTrains(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = layers.Dense(1)

        def train_step(self, x):
            return {"score": tf.reduce_mean(self.dense(x))}

    model = OnlyTrains()
    model.compile()
    watcher = Watch(statistics=True)

    assert set(watch(model, np.ones((64, 2)), batch_size=2, watcher=watcher)) == {"repeated-batch"}
    assert [row.tensor for row in watcher.layer_statistics.rows] == ["kernel", "bias"]


def test_a_forward_pass_that_does_not_take_the_batch_is_said_and_does_not_stop_training():
    class Pairs(keras.Sequential):
        def train_step(self, pair):
            return super().train_step((pair["x"], pair["y"]))

    model = Pairs([keras.Input((6,)), layers.Dense(1)])
    model.compile("sgd", "mse")
    x, y = data(96)

    assert set(watch(model, {"x": x, "y": y}, watcher=Watch(statistics=True))) == {"not-watched"}
    assert int(model.optimizer.iterations) == 3


def test_watching_changes_no_weight_and_takes_no_batch():
    x, y = data(800)

    def run(watcher):
        keras.utils.set_random_seed(3)
        noise = layers.Lambda(lambda x: x + tf.random.normal(tf.shape(x)), output_shape=(8,))
        model = classifier(layers.Dense(8), layers.BatchNormalization(), noise, layers.Dropout(0.3))
        once = ((x[i : i + 16], y[i : i + 16]) for i in range(0, len(x), 16))
        options = {"steps_per_epoch": 25, "epochs": 2, "shuffle": False}
        if watcher:
            watch(model, once, watcher=watcher, **options)
        else:
            model.fit(once, verbose=0, **options)
        return int(model.optimizer.iterations), model.get_weights(), tf.random.normal([]).numpy()

    np.testing.assert_equal(run(Watch(statistics=True)), run(None))


def test_layer_statistics_are_those_of_the_batch():
    model = keras.Sequential([keras.Input((2,)), layers.Dense(2, "relu", name="hidden")])
    model.set_weights([np.eye(2), np.zeros(2)])

    statistics = layer_statistics(model, np.array([[1.0, -1.0], [3.0, -2.0]]))

    kernel, bias, output = statistics.rows
    assert (kernel.tensor, kernel.mean, bias.zeros) == ("kernel", 0.5, 1)
    assert (output.mean, output.low, output.high, output.zeros, output.dead) == (1, 0, 3, 0.5, 0.5)
    console = Console(width=100)
    with console.capture() as shown:
        console.print(statistics)
    assert " ".join(shown.get().split()).endswith("hidden output 1 1.22 0 3 50% 50%")


def test_statistics_go_to_stderr_and_tensorboard_after_each_epoch(capsys):
    watch(classifier(), *data(64), epochs=2, watcher=Watch(statistics=True, tensorboard="logs"))

    assert capsys.readouterr().err.count("Layers after epoch") == 2
    events = EventAccumulator("logs").Reload()
    tags = {f"{name}/{part}" for name in ("hidden", "out") for part in ("kernel", "bias", "output")}
    assert set(events.PluginTagToContent("histograms")) == tags
    histograms = events.Tensors("hidden/output")
    assert [event.step for event in histograms] == [0, 1]
    assert tf.make_ndarray(histograms[0].tensor_proto)[:, 2].sum() == 32 * 16


def test_the_watch_needs_the_guard():
    with pytest.raises(UsageError, match="with guard"):
        classifier().fit(*data(32), verbose=0, callbacks=[Watch()])
