"""Files and objects in, blocks of named columns out, with masks kept."""
