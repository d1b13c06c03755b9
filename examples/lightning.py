"""Will lightning strike here in 30 minutes? A CNN reads satellite infrared and lightning grids.

python examples/lightning.py                         on simulated storms
python examples/lightning.py --infrared ABI/*.nc --lightning GLM/*.nc    on GOES files
python examples/lightning.py --mistake masked-array  to see the gate refuse it
"""

from pathlib import Path

import common
import numpy as np
import satellite

import datacheck

SIDE, CENTRE = 64, slice(24, 40)  # the large box, and the small one in its middle
HUGE_BUFFER = 1_280_000

#: Each mistake, and what it changes in lightning.toml.
MISTAKES = {
    "masked-array": {},
    "concat-reshape": {},
    "small-buffer": {
        "shuffle = true": "shuffle = false",
        "[data]": "[data]\nshuffle_buffer = 1024",
    },
    "huge-buffer": {},
    "random-patches": {
        'time = "time"': 'drop = "time"',
        'by = "time"': 'by = "random"',
        "gap =": "# gap =",
    },
    "relu-logits": {'"cnn"': f"'{Path(__file__).resolve()}:relu_on_logits'\nlogits = true"},
}


def patches_of(scene, stride, mistake):
    """Sliding patches of one scene: their pixels, six engineered features, and the label."""
    cold = (300 - scene.kelvin) / 100  # about 0 for the ground, and 1 for the top of a storm
    flashes = np.ma.filled(scene.flashes, 0) > 0  # the grid masks where there is no lightning
    # The original bug: nan_to_num passes over masked cells, and FloatList then makes them NaN.
    cold = np.nan_to_num(cold) if mistake == "masked-array" else np.ma.filled(cold, 0)
    coming = np.ma.filled(scene.flashes_later, 0) > 0

    corners = np.stack(np.indices(cold.shape), axis=-1)[: 1 - SIDE : stride, : 1 - SIDE : stride]
    for top, left in corners.reshape(-1, 2):
        box = np.s_[top : top + SIDE, left : left + SIDE]
        infrared, lightning = cold[box], flashes[box]
        if mistake == "concat-reshape":  # The top half becomes infrared, and the rest lightning.
            patch = np.concatenate([infrared.ravel(), lightning.ravel()]).reshape(SIDE, SIDE, 2)
        else:
            patch = np.ma.stack([infrared, lightning], axis=-1)
        boxes = [(infrared, lightning), (infrared[CENTRE, CENTRE], lightning[CENTRE, CENTRE])]
        yield {
            "patch": patch.ravel() if np.ma.is_masked(patch) else patch.ravel().tolist(),
            "boxes": [value for ir, ltg in boxes for value in (ir.max(), ir.mean(), ltg.mean())],
            "has_lightning": int(coming[box][CENTRE, CENTRE].any()),
            "time": str(scene.time).encode(),
        }


def write_patches(scenes, folder, stride, mistake):
    import tensorflow as tf

    def feature(value):
        if isinstance(value, bytes):
            return tf.train.Feature(bytes_list=tf.train.BytesList(value=[value]))
        if isinstance(value, int):
            return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))
        return tf.train.Feature(float_list=tf.train.FloatList(value=value))

    folder.mkdir()
    for number, scene in enumerate(scenes):
        with tf.io.TFRecordWriter(str(folder / f"scene-{number:05}.tfrecord")) as writer:
            for sample in patches_of(scene, stride, mistake):
                features = tf.train.Features(feature={k: feature(v) for k, v in sample.items()})
                writer.write(tf.train.Example(features=features).SerializeToString())


def audit_huge_buffer(folder, waivers):
    """The original loader, whose buffer of 5,000 batches takes 42 GB. It is never trained from."""
    import tensorflow as tf

    from datacheck.sources.live.tfdata.buffers import memory

    if memory() > 4 * SIDE * SIDE * 2 * HUGE_BUFFER:
        raise datacheck.UsageError("this machine could hold that buffer, so it is no mistake here")
    features = {
        "patch": tf.io.FixedLenFeature((SIDE, SIDE, 2), tf.float32),
        "has_lightning": tf.io.FixedLenFeature((), tf.int64),
    }
    records = tf.data.TFRecordDataset(sorted(map(str, folder.iterdir())))
    samples = records.map(lambda record: tf.io.parse_single_example(record, features))
    batches = samples.repeat().shuffle(HUGE_BUFFER).batch(256)
    report = datacheck.audit(
        batches, label="has_lightning", steps=2, select="loader-order", waive=waivers
    )
    common.console.print(report)
    report.raise_for_errors()
    raise datacheck.UsageError("the waiver holds, but training would exhaust this machine's memory")


def relu_on_logits(inputs, outputs):
    """The original bug. No logit can fall below 0, so no probability can fall below a half."""
    from keras import layers

    x = layers.Conv2D(8, 3, strides=4, activation="relu")(inputs["patch"])
    x = layers.Concatenate()([layers.Flatten()(x), inputs["boxes"]])
    return layers.Dense(outputs, activation="relu")(x)


def main(arguments=None):
    parser = common.parser(__doc__, "lightning", MISTAKES)
    parser.add_argument("--days", type=int, default=24, help="of simulated storms (24)")
    parser.add_argument("--stride", type=int, default=32, help="pixels between patches (32)")
    parser.add_argument("--infrared", nargs="+", metavar="FILE", help="real GOES ABI files")
    parser.add_argument("--lightning", nargs="+", metavar="FILE", help="GLM files on their grid")
    options = parser.parse_args(arguments)
    if options.mistake == "small-buffer":  # The original cut far more patches from each scene.
        parser.set_defaults(days=4, stride=16)
        options = parser.parse_args(arguments)
    if bool(options.infrared) != bool(options.lightning):
        parser.error("give both --infrared and --lightning")
    if min(options.days, options.stride) < 1:
        parser.error("--days and --stride must be 1 or more")
    folder, mistake = common.new_folder(options.out), options.mistake

    if options.infrared:
        scenes = satellite.read(options.infrared, options.lightning)
    else:
        print(f"Making {options.days} days of simulated storms.")
        scenes = satellite.simulated(options.days)
    write_patches(scenes, folder / "patches", options.stride, mistake)

    waivers = common.waivers(options.waive)
    if mistake == "huge-buffer":
        audit_huge_buffer(folder / "patches", waivers)
    config = common.write_config("lightning.toml", folder, MISTAKES.get(mistake, {}), waivers)
    runs = {"CNN and six features": common.train(config, options)}
    if not mistake:
        runs["linear on the six alone"] = common.train(
            config,
            options,
            model="linear",
            inputs="boxes",
            learning_rate=0.03,
            console=common.quiet,
        )

    print(f"\n{'':24} log loss  accuracy")
    baseline = next(iter(runs.values())).metrics["baseline"]
    scores = {name: run.metrics["model"] for name, run in runs.items()} | {"baseline": baseline}
    for name, score in scores.items():
        print(f"{name:24} {score['log_loss']:8.3f} {score['accuracy']:9.3f}")
    return list(runs.values())


if __name__ == "__main__":
    common.exit_after(main)
