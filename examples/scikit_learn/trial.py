"""A support vector machine on scikit-learn's digits, scored by cross-validation."""

from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

from ppo_tuner import client

parameters = client.get_next_parameter()
kernel = parameters.pop("kernel", {"_name": "rbf"})
model = SVC(kernel=kernel.pop("_name"), **kernel, **parameters)
images, labels = load_digits(return_X_y=True)
client.report_final_result(cross_val_score(model, images / 16, labels, cv=3).mean())
