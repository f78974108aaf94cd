"""What each model is called in text, tables and figures."""

MODEL_NAMES = {
    "plsda": "PLS-DA",
    "pls": "PLS",
    "elastic_net": "elastic net",
    "svm_linear": "linear SVM",
    "svm_rbf": "RBF SVM",
    "tree": "decision tree",
    "forest": "random forest",
    "scm": "SCM",
    "random_scm": "random SCM",
    "adaboost": "AdaBoost",
    "gradient_boosting": "gradient boosting",
    "scm_boost": "boosted SCM",
    "xgboost": "XGBoost",
}


def model_name(model: str) -> str:
    """A user's own model keeps the name that they gave it."""
    return MODEL_NAMES.get(model, model)
