"""The MBGAT layer, its two weight forms and its two back ends."""
