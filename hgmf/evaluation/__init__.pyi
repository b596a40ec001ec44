from .assessing import assess as assess
from .assessment import Assessment as Assessment
from .baseline import Baseline as Baseline
from .evaluation import Evaluation as Evaluation
from .metrics import score as score
from .problem import estimator_for as estimator_for
from .splits import with_test_split as with_test_split
from .sweep import evaluate as evaluate
