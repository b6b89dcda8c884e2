"""fastText's classifier in plain Python: its file, and its probabilities."""

import struct
from dataclasses import dataclass

import numpy as np

WORDS = ["</s>", "the", "cat", "собака", "猫", "New", "york"]
LOSSES = {"hs": 1, "ns": 2, "softmax": 3, "ova": 4}


def fnv(token):
    hashed = 2166136261
    for byte in struct.unpack(f"{len(token.encode())}b", token.encode()):
        hashed = (hashed ^ byte) * 16777619 % 2**32
    return hashed


def ngram_buckets(token, minn, maxn, bucket):
    marked = f"<{token}>"
    spans = [(at, at + n) for n in range(minn, maxn + 1) for at in range(len(marked) - n + 1)]
    brackets = (0, 1), (len(marked) - 1, len(marked))
    ngrams = (marked[start:stop] for start, stop in spans if (start, stop) not in brackets)
    return [fnv(ngram) % bucket for ngram in ngrams if token != "</s>"]


def word_ngram_buckets(tokens, longest, bucket):
    signed = [(fnv(token) + 2**31) % 2**32 - 2**31 for token in tokens]
    for n in range(2, longest + 1):
        for at in range(len(tokens) - n + 1):
            total = sum(h * 116049371 ** (n - 1 - k) for k, h in enumerate(signed[at : at + n]))
            yield total % 2**64 % bucket


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@dataclass
class Reference:
    """A classifier with random weights."""

    loss: str = "softmax"
    word_ngrams: int = 3
    minn: int = 1
    maxn: int = 4
    quantized: bool = False
    pruned: bool = False
    prefix: str = "__label__"
    size: int = 11
    bucket: int = 97

    def __post_init__(self):
        self.random = np.random.default_rng(0)
        self.counts = [9, 4, 4, 4, 2, 2, 1, 1]
        self.labels = [f"tag{n}"[::-1] for n in range(len(self.counts))]
        kept = self.random.permutation(self.bucket)[:40] if self.pruned else range(self.bucket)
        self.rows = {int(bucket): row for row, bucket in enumerate(kept)}
        self.inputs, self.input_bytes = self.matrix(len(WORDS) + len(self.rows))
        self.outputs, self.output_bytes = self.matrix(len(self.labels))

    def matrix(self, rows):
        if not self.quantized:
            values = 2 * self.random.standard_normal((rows, self.size), "f4")
            return values, struct.pack("<?2q", False, rows, self.size) + values.tobytes()
        widths = [min(3, self.size - start) for start in range(0, self.size, 3)]
        books = [self.random.standard_normal((256, width), "f4") for width in widths]
        norms = 4 * self.random.random(256, "f4")
        codes, norm_codes = (
            self.random.integers(256, size=n, dtype="u1") for n in ((rows, len(widths)), rows)
        )
        values = np.hstack([book[own] for book, own in zip(books, codes.T, strict=True)])
        content = struct.pack("<2?2qi", True, True, rows, self.size, codes.size) + codes.tobytes()
        content += struct.pack("<4i", self.size, len(widths), 3, widths[-1])
        content += b"".join(book.tobytes() for book in books) + norm_codes.tobytes()
        content += struct.pack("<4i", 1, 1, 1, 1) + norms.tobytes()
        return values * norms[norm_codes, np.newaxis], content

    def file(self):
        content = struct.pack("<8i", 793712314, 12, self.size, 5, 5, 1, 5, self.word_ngrams)
        content += struct.pack(
            "<6id", LOSSES[self.loss], 3, self.bucket, self.minn, self.maxn, 100, 0
        )
        sizes = len(WORDS) + len(self.labels), len(WORDS), len(self.labels)
        content += struct.pack("<3i2q", *sizes, 99, len(self.rows) if self.pruned else -1)
        content += b"".join(word.encode() + struct.pack("<xqb", 9, 0) for word in WORDS)
        for label, count in zip(self.labels, self.counts, strict=True):
            content += f"{self.prefix}{label}".encode() + struct.pack("<xqb", count, 1)
        pairs = b"".join(struct.pack("<2i", *pair) for pair in self.rows.items() if self.pruned)
        return content + pairs + self.input_bytes + self.output_bytes

    def mean(self, tokens, longest):
        buckets = [b for x in tokens for b in ngram_buckets(x, self.minn, self.maxn, self.bucket)]
        buckets += word_ngram_buckets(tokens, longest, self.bucket)
        rows = [len(WORDS) + self.rows[bucket] for bucket in buckets if bucket in self.rows]
        return self.inputs[rows + [WORDS.index(x) for x in tokens if x in WORDS]].mean(
            axis=0, dtype=float
        )

    def hidden(self, text):
        tokens = [x.decode() for x in text.replace("\0", " ").encode().split()] + ["</s>"]
        tokens = tokens[: tokens.index("</s>") + 1]
        return self.mean([x for x in tokens if not x.startswith(self.prefix)], self.word_ngrams)

    def of_tree(self, scores):
        """Join the two lightest nodes, of which an inner one, and then a later leaf, go first."""
        nodes = [(count, 1, -leaf, {leaf: 1.0}) for leaf, count in enumerate(self.counts)]
        for node, right in enumerate(sigmoid(scores[:-1])):
            first, second, *nodes = sorted(nodes)
            leaves = {leaf: p * (1 - right + 1e-5) for leaf, p in first[3].items()}
            leaves |= {leaf: p * (right + 1e-5) for leaf, p in second[3].items()}
            nodes.append((first[0] + second[0], 0, node, leaves))
        return [nodes[0][3][leaf] for leaf in range(len(self.counts))]

    def probabilities(self, text):
        scores = (self.outputs @ self.hidden(text)).astype(float)
        if self.loss == "hs":
            found = self.of_tree(scores)
        elif self.loss == "softmax":
            found = np.exp(scores) / np.exp(scores).sum()
        else:
            found = np.where(abs(scores) > 8, scores > 0, sigmoid(np.floor(scores * 32) / 32))
        return dict(zip(self.labels, found, strict=True))
