"""Build a model from standard Keras layers alone, so that it loads without datacheck.

`front` normalises the raw features, one of the `bodies` turns them into an answer, and `assembly`
joins the two and adds the loss and one of the `optimizers`.
"""
