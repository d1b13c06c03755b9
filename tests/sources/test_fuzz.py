import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.fuzzing import TOKENS, mutated, read_soundly, seeds

PLACES = st.integers(0, 700)
#: An overwrite leaves every later offset true, so the parser gets further.
OVERWRITES = st.builds(
    lambda at, new: (at, len(new), new), PLACES, st.binary(min_size=1, max_size=4)
)
SPLICES = st.tuples(PLACES, st.sampled_from([0, 1, 4, 10**6]), st.sampled_from(TOKENS))


@pytest.mark.parametrize("name", seeds())
@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(edits=st.lists(OVERWRITES | SPLICES, max_size=3))
def test_any_bytes_are_read_or_reported(tmp_path_factory, name, edits):
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(mutated(seeds()[name], edits))
    read_soundly(path)
