"""The headings under which a long `--help` groups the flags that commands share."""

# By heading, these are the names of its flags, in the order in which they are listed.
TOPICS = {
    "Reading": "train encoding tokenize lowercase text-rules unit field header group-by "
    "order-by date-order label label-field stopwords phrases",
    "Vocabulary": "min-count min-count-label max-vocab max-distinct read-vocab",
    "Output": "output binary save-model save-vocab save-context classes report valid valid-top",
    "Model": "preset lines size window sigma2 fuzzy-update cbow positional negative hs softmax "
    "add-context center x-max context hidden loss word-ngrams",
    "Learning": "iter alpha alpha-count min-alpha score-shift sample ns-exponent shrink-window "
    "share-negatives plain shuffle-lines seed repeatable",
    "Graphs": "graph weight-field directed bipartite walks walk-length p q propagate",
    "Items": "items item-field item-features item-name",
    "Subwords": "minn maxn bucket hash hash-count",
    "Starting from earlier vectors": "init input-format init-rate freeze",
    "Running": "threads memory mpi checkpoint checkpoint-every resume strict debug h",
}
FEWEST_GROUPED = 20  # A command with fewer flags than this lists them under one heading.
