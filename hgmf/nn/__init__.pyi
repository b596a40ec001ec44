from .conv.convert import from_hetero_data as from_hetero_data
from .conv.convert import from_hyperedge_index as from_hyperedge_index
from .conv.mbgat_conv import MBGATConv as MBGATConv
from .grounding.explanation_generator import ExplanationGenerator as ExplanationGenerator
from .grounding.joint_embedder import JointEmbedder as JointEmbedder
from .grounding.sentence_classifier import SentenceClassifier as SentenceClassifier
from .grounding.text_grounding import TextGrounding as TextGrounding
