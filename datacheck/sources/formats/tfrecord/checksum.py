"""CRC-32C inside a kernel: by the CPU's instruction where there is one, else by tables."""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic

from datacheck.arrays import Array
from datacheck.sources.formats.tfrecord.memory import inlined, load8, load64, subroutine
from datacheck.sources.formats.tfrecord.signature import CRC_MASK, shift_byte

_TABLE = np.array([shift_byte(byte) for byte in range(256)], np.int64)


def _instruction(typing: Any, crc: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        shape = ir.FunctionType(ir.IntType(64), [ir.IntType(64)] * 2)
        name = "llvm.x86.sse42.crc32.64.64"
        return builder.call(cgutils.get_or_insert_function(builder.module, shape, name), args)

    return types.int64(types.int64, types.int64), generate


def _by_tables(crc: int, word: int) -> int:
    word ^= crc
    crc = 0
    for byte in range(8):
        crc ^= _WORD_TABLES[7 - byte, word >> 8 * byte & 255]
    return crc


def _has_instruction() -> bool:
    features = config.CPU_FEATURES
    if features is None:
        features = binding.get_host_cpu_features().flatten()
    return "+sse4.2" in features and "+64bit" in features


#: Row n advances a byte over n more bytes of zeros.
_WORD_TABLES = np.tile(_TABLE, (8, 1))
for _row in range(1, 8):
    _WORD_TABLES[_row] = _WORD_TABLES[_row - 1] >> 8 ^ _TABLE[_WORD_TABLES[_row - 1] & 255]

_add_word = intrinsic(_instruction) if _has_instruction() else inlined(_by_tables)


@subroutine
def checksum(data: Array, at: int, end: int) -> int:
    """The CRC-32C of `data[at:end]`, masked as TFRecord stores it."""
    crc: int = 0xFFFFFFFF
    while at + 8 <= end:
        crc = _add_word(crc, load64(data, at))
        at += 8
    while at < end:
        crc = crc >> 8 ^ _TABLE[(crc ^ load8(data, at)) & 255]
        at += 1
    crc ^= 0xFFFFFFFF
    return ((crc >> 15 | crc << 17) + CRC_MASK) & 0xFFFFFFFF
