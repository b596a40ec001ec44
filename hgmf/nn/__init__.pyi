from .conv.convert import from_hetero_data as from_hetero_data
from .conv.convert import from_hyperedge_index as from_hyperedge_index
from .conv.mbgat_conv import MBGATConv as MBGATConv
