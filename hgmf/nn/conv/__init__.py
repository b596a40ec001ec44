"""The MBGAT layer, its weight forms and its two back ends."""
