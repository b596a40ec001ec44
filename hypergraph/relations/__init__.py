"""The user's own relations between samples: edges and hyperedges, held sparse."""

from hypergraph.relations.links import Links
from hypergraph.relations.parsing import parse_links
from hypergraph.relations.step import Step

__all__ = ["Links", "Step", "parse_links"]
