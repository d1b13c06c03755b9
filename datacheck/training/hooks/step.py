"""The guarded training step, as it stands in the graph.

    screen the batch -> [ model's step -> readings -> update, or undo ] -> Assert

XLA drops every `tf.debugging` operation, so only the part in brackets is compiled. An assertion
alone would come too late to stop the update, so the update is a branch on the readings.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from datacheck.training.hooks.batch import Rules, fields, names_in, require_known
from datacheck.training.hooks.diagnosis import find_in_batch
from datacheck.training.hooks.readings import Reading, readings
from datacheck.training.hooks.recording import Recording, updates_last
from datacheck.training.hooks.snapshot import Snapshot
from datacheck.training.hooks.tensors import join, stored

HEALTHY = -1


@dataclass(frozen=True)
class Failure:
    """A step that the graph stopped."""

    step: int
    batch: Any
    place: tuple[str, str]  # the phase and the name of the first check that failed


class Channel:
    """What passes between the graph and Python. It outlives each compiled step."""

    def __init__(self) -> None:
        with tf.device("CPU:0"):
            self.steps = tf.Variable(0, dtype=tf.int64, trainable=False)
            self.send_until = tf.Variable(0, dtype=tf.int64, trainable=False)
        self.batches: list[Any] = []
        self.failure: Failure | None = None

    def request(self, count: int) -> None:
        """Have the next `count` batches added to `batches` as training reads them."""
        self.send_until.assign(self.steps + count)

    def take(self) -> list[Any]:
        batches, self.batches = self.batches, []
        return batches


class GuardedStep:
    """Stands in for `model.train_step`."""

    def __init__(self, model: Any, rules: Rules, channel: Channel) -> None:
        self.traced = False
        self._model = model
        self._rules = rules
        self._channel = channel
        self._train_step = model.train_step
        self._strategy = model.distribute_strategy
        self._places: list[tuple[str, str]] = []
        self._train = self._train_or_undo
        if not model.run_eagerly:
            self._train = tf.function(self._train, jit_compile=model.jit_compile, autograph=False)

    def run(self, data: Any) -> Any:
        # One verdict must hold for all replicas, so step out to where they can all be seen.
        self.traced = True
        context = tf.distribute.get_replica_context()
        return context.merge_call(lambda _, data: self._run_all(data), args=(_tensors(data),))

    def _run_all(self, data: Any) -> Any:
        channel = self._channel
        parts = self._strategy.experimental_local_results(data)
        step = channel.steps.read_value()
        logs, failed = self._train(*self._screen(data, parts))

        def report() -> Any:
            healthy = _ask(self._receive, parts, step, failed)
            assertion = tf.debugging.Assert(healthy, ["datacheck stopped a bad training step"])
            with tf.control_dependencies([assertion]):
                return step + 1

        # A failed assertion cancels whatever is still running, so it waits for all of the step.
        with tf.control_dependencies([] if tf.executing_eagerly() else [failed.op]):
            healthy = tf.constant(HEALTHY)
        wanted = (failed != healthy) | (step < channel.send_until)
        channel.steps.assign(tf.cond(wanted, report, lambda: step + 1), read_value=False)
        return logs

    def _screen(self, data: Any, parts: Any) -> tuple[Any, Any]:
        """The data and True; or zeros and False, as a bad label or index would crash the step."""
        found = [field for part in parts for field in fields(self._model, part)]
        require_known("input or label", self._rules.ranges, names_in(self._model, parts[0]))
        tests = [test for field in found for test in self._rules.screen(field)]
        if not tests:
            return data, tf.constant(True)
        tensors = [stored(field.tensor) for field in found]

        def look_closer() -> tuple[list[Any], Any]:
            sound = _ask(lambda batch: not find_in_batch(self._model, batch, self._rules), parts)
            return [tf.where(sound, tensor, tf.zeros_like(tensor)) for tensor in tensors], sound

        safe, sound = tf.cond(
            tf.reduce_all(tests), lambda: (tensors, tf.constant(True)), look_closer
        )
        swaps = dict(zip(map(id, tensors), safe, strict=True))
        data = tf.nest.map_structure(lambda t: swaps.get(id(t), t), data, expand_composites=True)
        return data, sound

    def _train_or_undo(self, data: Any, sound: Any) -> tuple[Any, Any]:
        """The logs, and the index in `_places` of the first reading that failed."""
        model = self._model
        snapshot = Snapshot(model, whole=not updates_last(model, self._train_step))
        recordings: dict[int, Recording] = {}

        def record(part: Any) -> Any:
            recording = recordings[_replica()] = Recording(snapshot)
            return recording.run(self._train_step, part)

        def apply_held() -> None:
            for update in () if snapshot.whole else recordings[_replica()].updates:
                update.apply()

        def commit() -> Any:
            self._strategy.run(apply_held)
            return tf.constant(HEALTHY)

        def undo() -> Any:
            snapshot.restore()
            return offset + tf.argmin(tf.cast(passed, tf.int32), output_type=tf.int32)

        logs = self._strategy.run(record, args=(data,))
        self._require_allowed_names(data, recordings[0])
        taken = [Reading("input", "x", tf.where(sound, 0.0, math.inf))]
        taken += readings(model, list(recordings.values()), snapshot, self._rules)
        if tf.executing_eagerly():
            self._places.clear()
        offset = len(self._places)  # each trace has its own readings
        self._places += [(reading.phase, reading.name) for reading in taken]
        passed = tf.stack([reading.value for reading in taken]) < math.inf
        return logs, tf.cond(tf.reduce_all(passed), commit, undo)

    def _require_allowed_names(self, data: Any, recording: Recording) -> None:
        part = self._strategy.experimental_local_results(data)[0]
        known = names_in(self._model, part)
        known |= {layer.name for layer in self._model._flatten_layers()}
        known |= {call.path[-1] for call in recording.calls if call.phase == "forward"}
        require_known("layer, input or label", self._rules.allow, known)

    def _receive(self, batch: Any, step: Any, failed: Any) -> bool:
        if failed == HEALTHY:
            self._channel.batches.append(batch)
            return True
        self._channel.failure = Failure(int(step), batch, self._places[int(failed)])
        return False


def _ask(judge: Callable[..., bool], parts: Any, *facts: Any) -> Any:
    """The answer that `judge` gives in Python, on the whole batch and the facts."""
    leaves = tf.nest.flatten(parts)
    layout = tf.nest.pack_sequence_as(parts, [leaf is not None for leaf in leaves])

    def receive(*tensors: Any) -> bool:
        sent = iter(tensors[len(facts) :])
        received = tf.nest.map_structure(lambda there: next(sent) if there else None, layout)
        return judge(join(received), *tensors[: len(facts)])

    sent = [leaf for leaf in leaves if leaf is not None]
    return tf.reshape(tf.py_function(receive, [*facts, *sent], tf.bool), [])


def _replica() -> int:
    return int(tf.get_static_value(tf.distribute.get_replica_context().replica_id_in_sync_group))


def _tensors(data: Any) -> Any:
    """With run_eagerly, train_on_batch passes its arrays on as they came."""
    return tf.nest.map_structure(
        lambda leaf: leaf if leaf is None or tf.is_tensor(leaf) else tf.convert_to_tensor(leaf),
        data,
    )
