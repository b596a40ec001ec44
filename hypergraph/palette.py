"""Colours and markers that stay distinct under colour blindness (Okabe and Ito's palette)."""

COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442")
MARKERS = "o^sPvDX"
UNKNOWN = "#C8C8C8"
INK = "#333333"


def style(code: int) -> dict[str, str]:
    """Returns the ``color`` and ``marker`` of a class, distinct for 49 classes; grey for -1."""
    if code < 0:
        return {"color": UNKNOWN, "marker": "o"}
    return {"color": COLOURS[code % len(COLOURS)], "marker": MARKERS[code // len(COLOURS) % len(MARKERS)]}
