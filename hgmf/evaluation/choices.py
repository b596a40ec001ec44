"""The names that an evaluation accepts. Nothing is imported here, so that the command's help stays quick."""

BASELINES = ("late-fusion", "early-fusion", "selected-features", "boosted-trees", "extra-trees")
SPLITS = ("auto", "stratified", "grouped", "given", "domain")
PROTOCOLS = {
    "transductive": "the scored samples were present in training, without their labels",
    "inductive": "nothing was fitted on the scored samples",
}
PROTOCOL_CHOICES = ("auto", *PROTOCOLS, "both")
MECHANISMS = ("random", "values", "label")
SUBSETS = ("each", "all", "none")
NOISES = ("gaussian", "salt_and_pepper")
SCOPES = ("test", "all")
FOLDS = 5
MODEL = "hgmf"
