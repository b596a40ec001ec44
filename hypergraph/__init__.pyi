from .build import build_graph as build_graph
from .graph_search import Attachment as Attachment
from .hypernode_graph import HypernodeGraph as HypernodeGraph
from .hypernode_graph import load_graph as load_graph
from .sampling import Subgraph as Subgraph
from .sampling import sample_neighbourhood as sample_neighbourhood
from .search_space import SearchSpace as SearchSpace
