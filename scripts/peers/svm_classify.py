"""Train scikit-learn's linear SVM on tf-idf of words, pairs and characters, and label some texts.

It prints the processor's seconds up to the end of training, and then a label for each text.
"""

import argparse
import time
from pathlib import Path

_LABEL_PREFIX = "__label__"


def examples(path: Path) -> tuple[list[list[str]], list[str]]:
    """Return the labels and the text of each line of a file in fastText's format."""
    labels = []
    texts = []
    for line in path.read_text("utf-8").split("\n")[:-1]:
        tokens = line.split(" ")
        marked = [token for token in tokens if token.startswith(_LABEL_PREFIX)]
        labels.append([token.removeprefix(_LABEL_PREFIX) for token in marked])
        texts.append(" ".join(token for token in tokens if not token.startswith(_LABEL_PREFIX)))
    return labels, texts


def main() -> None:
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.multiclass import OneVsRestClassifier
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import MultiLabelBinarizer
    from sklearn.svm import LinearSVC

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("train", type=Path)
    parser.add_argument("test", type=Path)
    parser.add_argument("--balanced", action="store_true", help="count every label alike")
    options = parser.parse_args()

    labels, texts = examples(options.train)
    features = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(2, 5)),
    )
    svm = LinearSVC(class_weight="balanced" if options.balanced else None, random_state=1)
    has_several_labels = max(map(len, labels)) > 1
    tags = MultiLabelBinarizer()
    if has_several_labels:
        model = make_pipeline(features, OneVsRestClassifier(svm))
        model.fit(texts, tags.fit_transform(labels))
    else:
        model = make_pipeline(features, svm).fit(texts, [own[0] for own in labels])
    print(time.process_time())

    _, test_texts = examples(options.test)
    if has_several_labels:
        predicted = tags.classes_[model.decision_function(test_texts).argmax(axis=1)]
    else:
        predicted = model.predict(test_texts)
    print(*predicted, sep="\n")


if __name__ == "__main__":
    main()
