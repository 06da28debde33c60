"""The files of an import: finding, unpacking, decoding and splitting them."""
