"""One module per file format, found by being here.

Each module has two functions, and imports its libraries only inside `read`:

    match(file: File) -> Match
    read(files: list[File], options: Options) -> list[Source]

`read` gets all of one split's files in its format, sorted by path. It does little work itself and
leaves the reading to its shards. Broken data becomes `Damage`, and the rest is still read. Only a
request that cannot be met, or a file that can be read in two ways, raises `UsageError`.
"""
