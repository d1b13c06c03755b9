"""Everything that touches a Keras model. No other part of datacheck imports Keras."""
