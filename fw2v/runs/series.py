"""Many models from one reading of a corpus, for sweeps and comparisons. Nothing is written."""

import dataclasses
from collections.abc import Sequence

from fw2v.corpus.vocabulary import Vocabulary
from fw2v.engine.trainer import Trainer
from fw2v.progress import Listener, Progress
from fw2v.runs.inputs import Inputs
from fw2v.runs.pipeline import Pipeline
from fw2v.settings.files import SeriesFiles
from fw2v.settings.models import FitSettings
from fw2v.settings.rules import FILE, OUTPUT
from fw2v.sources.source import Source
from fw2v.system.outputs import check_outputs
from fw2v.tokens.spool import Spool
from fw2v.vectors.word_vectors import WordVectors


class Series(Inputs):
    """The inputs that the models of a sweep or a comparison share."""

    def __init__(self, files: SeriesFiles, sources: Sequence[Source], listener: Listener) -> None:
        texts = [path for source in sources for path in source.files]
        check_outputs(files.named(OUTPUT), [*texts, *files.named(FILE).values()])
        super().__init__(files, sources, listener)

    def pipeline(
        self, settings: FitSettings, spool: Spool, vocabulary: Vocabulary, phase: str
    ) -> Pipeline:
        """Return the pipeline of one model, which shows its progress as `phase`."""

        def show(progress: Progress) -> None:
            self.listener(dataclasses.replace(progress, phase=phase))

        return Pipeline(
            settings,
            spool,
            vocabulary,
            init=self.pretrained(settings),
            listener=show,
            graph=self.graph_to_propagate_over(settings),
        )

    def fit(self, pipeline: Pipeline) -> tuple[WordVectors, Trainer]:
        """Build, fit and report, once the pipeline's settings are chosen."""
        with pipeline.build() as trainer:
            trainer.compile()  # This keeps compiling out of the time that a sweep records.
            pipeline.fit(trainer)
        rules = self.rules(pipeline.settings)
        return pipeline.trained_vectors(trainer, rules, self.files.as_flags()), trainer
