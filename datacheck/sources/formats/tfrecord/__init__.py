"""TFRecord files of Example or SequenceExample, read without TensorFlow or protobuf.

    stream  ->  framing  ->  parser  ->  columns  ->  blocks
    bytes       records      a table     features     Block and Damage

`memory`, `checksum` and `wire` serve the kernels. `schema` remembers what each feature holds, and
`encoded` decodes the bytes features that hold images or tensors.
"""

import re

from datacheck.options import Options
from datacheck.sources.file import File, Match
from datacheck.sources.formats.tfrecord.signature import compression_of, starts_with_record
from datacheck.sources.source import Source

_NAME = re.compile(r"[._](tfr|tfrec|tfrecords?)([-_]\d+(-of-\d+)?)?(\.(gz|gzip|z|zz|zlib))?$", re.I)
_SHARD_NAME = re.compile(r"[^.]*-\d{5}-of-\d{5}")


def match(file: File) -> Match:
    name = file.path.name
    if starts_with_record(file.head):
        # TensorBoard's logs are framed in the same way, and hold no samples.
        return Match.NONE if ".tfevents." in name else Match.CONTENT
    is_binary_shard = _SHARD_NAME.fullmatch(name) and b"\0" in file.head
    if _NAME.search(name) or (is_binary_shard and not compression_of(file.head)):
        return Match.NAME
    return Match.NONE


def read(files: list[File], options: Options) -> list[Source]:
    from datacheck.sources.formats.tfrecord.blocks import source_of

    return [source_of(files)]
