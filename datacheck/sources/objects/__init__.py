"""One module per kind of Python object, found by being here.

Each module has two functions, and imports nothing that the user has not imported already:

    accepts(data: object) -> bool
    read(data: Any, options: Options) -> Source
"""
