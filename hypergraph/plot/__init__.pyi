from .scatter import embeddings as embeddings
from .scatter import embeddings_by_pattern as embeddings_by_pattern
from .scatter import sample_map as sample_map
from .structure import agreement as agreement
from .structure import flow as flow
from .structure import hyperedges as hyperedges
from .structure import patterns as patterns
