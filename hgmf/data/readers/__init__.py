"""One reader per file format, behind :func:`hgmf.data.read`."""
