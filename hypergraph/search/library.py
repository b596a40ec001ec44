"""faiss, imported late and set up so that it can live beside torch."""

import sys
from typing import Any


def load_faiss() -> Any:
    """Imports faiss, and on macOS holds it to one thread.

    There the wheels of faiss and torch each bring an OpenMP runtime, and the process can crash when both
    start threads. The limit belongs to the calling thread, so it is set on every call.
    """
    import faiss

    if sys.platform == "darwin":
        faiss.omp_set_num_threads(1)
    return faiss
