"""The network estimators beside scikit-learn's: the wrapper's speed, and the classifier's loss."""

import pandas as pd
from sklearn import datasets
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from knotwork.estimators import NetworkClassifier, NetworkRegressor

from ._common import SHARED, print_table, timed


def wrapper_times():
    neurons = pd.read_csv(SHARED / "data" / "neurons.csv")
    features = neurons.filter(regex="^e_")
    for target in neurons.columns[-4:]:
        ours, theirs = (
            timed(lambda model=model, y=neurons[target]: model.fit(features, y), repeats=3)[0]
            for model in (NetworkRegressor(select="wrapper"), RandomForestRegressor(random_state=0))
        )
        yield {"target": target, "wrapper, s": ours, "forest, s": theirs, "speed-up": theirs / ours}


def classification_tasks():
    credit = pd.read_csv(SHARED / "data" / "credit.csv")
    yield "credit", credit.iloc[:, :-1], credit.iloc[:, -1]
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True, as_frame=True)


def prepared(model, *scaling):
    """scikit-learn's models need text as indicators, and no gaps."""
    columns = make_column_transformer(
        (make_pipeline(SimpleImputer(), *scaling), make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    return make_pipeline(columns, model)


def log_losses(models):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for task, features, target in classification_tasks():
        row = {"data": task}
        for name, model in models.items():
            found = cross_val_predict(model, features, target, cv=folds, method="predict_proba")
            row[name] = log_loss(target, found)
        yield row


def main():
    print_table("Fitting BMoP-NBWR and a default random forest", list(wrapper_times()))
    models = {
        "NetworkClassifier": NetworkClassifier(),
        "uncalibrated": NetworkClassifier(calibrate=False),
        "tan": NetworkClassifier("tan"),
        "with the wrapper": NetworkClassifier(select="wrapper"),
        "GaussianNB": prepared(GaussianNB()),
        "logistic regression": prepared(LogisticRegression(max_iter=1000), StandardScaler()),
        "gradient boosting": prepared(HistGradientBoostingClassifier(random_state=0)),
    }
    print_table("Log loss in five folds", list(log_losses(models)))
