"""What to say of a record that cannot be parsed, here or by TensorFlow."""

from datacheck.sources.formats.tfrecord.wire import (
    IN_PIECES,
    LAX,
    MALFORMED,
    TAPE_FULL,
    UNKNOWN_FIELD,
    UNPAIRED,
)
from datacheck.sources.source import Damage

MAX_FEATURES = 100_000
TOO_MANY_FEATURES = -3

PROBLEMS = {
    MALFORMED: Damage(
        None,
        "the record is not a tf.train.Example or SequenceExample",
        cause="Its checksums are right, so the writer was handed these very bytes.",
        fix="Write each record as writer.write(example.SerializeToString()).",
    ),
    TAPE_FULL: Damage(
        None,
        "the record's values take more than the limit of 4 GiB once decoded",
        cause="One record holds more than can be audited at once.",
        fix="Cut the sample into several records.",
    ),
    TOO_MANY_FEATURES: Damage(
        None,
        f"the data has more features than the limit of {MAX_FEATURES:,}",
        cause="The names of the features probably hold data, such as an identifier.",
        fix="Write such values as one list under one name.",
    ),
}

_FLAWS = {
    IN_PIECES: "a list is stored in several pieces, so tf.io.parse_example fails or reads only one",
    UNPAIRED: "a feature lacks its name or its value, or has two, so tf.io.parse_example fails",
    UNKNOWN_FIELD: "the record has a field that no Example has, so tf.io.parse_example fails",
    LAX: "a field is out of place, so tf.io.parse_sequence_example fails",
}


def flawed(flaws: int, records: int) -> Damage:
    """For records that protocol buffers allow, and TensorFlow does not."""
    return Damage(
        None,
        next(problem for bit, problem in _FLAWS.items() if flaws & bit),
        records=0,
        unfit=records,
        cause="The record is a valid protocol buffer, and was audited. But TensorFlow's own "
        "parsers take only the layout that its writer gives, and another writer made this one.",
        fix="Write each record again (SequenceExample reads an Example too):\n"
        "example = tf.train.SequenceExample.FromString(record)\n"
        "example.DiscardUnknownFields()\n"
        "writer.write(example.SerializeToString())",
    )
