"""What a notebook shows for a graph."""

from html import escape

import pandas as pd
from torch_geometric.data import Batch

from hypergraph.structure import GraphStructure

SHOWN_ROWS = 12


def summary_html(graph: GraphStructure) -> str | None:
    """Returns an HTML fragment with the graph's size, findings, blocks and patterns; None for a batch."""
    if isinstance(graph, Batch):
        return None
    look, blocks, patterns = graph.lookup, graph.block_table(), graph.pattern_table()
    labelled = ""
    if look.classes:
        blocks[["agreement", "chance"]] = graph.label_agreement()[["agreement", "chance"]].to_numpy()
        labelled = f" {(look.codes >= 0).sum():,} samples are labelled, in {len(look.classes):,} classes."
    given = f" Your relations add {len(look.given.names):,} edges or hyperedges." if look.links else ""
    findings = "".join(f"<li>{escape(finding)}</li>" for finding in graph.diagnose())
    return (
        f"<div><p><b>HypernodeGraph</b>: {graph.num_nodes:,} samples, {len(look.names)} modalities, "
        f"{1 - graph.present.float().mean():.0%} of cells missing. {len(look.centre):,} hyperedges "
        f"(k = {graph.k}) give {graph.num_edges:,} edges.{given}{labelled}</p>"
        f"<ul>{findings}</ul>{_section('Blocks', blocks, 'open')}{_section('Patterns', patterns, '')}</div>"
    )


def _section(title: str, table: pd.DataFrame, state: str) -> str:
    shown = f"first {SHOWN_ROWS} of " if len(table) > SHOWN_ROWS else ""
    rows = table.head(SHOWN_ROWS).reset_index().to_html(index=False, float_format="{:.2f}".format, na_rep="")
    return f"<details {state}><summary>{title} ({shown}{len(table):,})</summary>{rows}</details>"
