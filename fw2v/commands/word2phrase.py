from fw2v.commands.console import show_progress
from fw2v.commands.options import subcommand
from fw2v.settings.files import PhraseFiles
from fw2v.settings.text import PhraseSettings


@subcommand("word2phrase", PhraseFiles, PhraseSettings)
def command(files: PhraseFiles, settings: PhraseSettings) -> None:
    """Copy a corpus with its collocations joined, as in new_york.

    Run it again on its own output for phrases of three and four words.

    \b
    Example:
      fw2v word2phrase -train corpus.txt -output phrases.txt -threshold 200
    """
    from fw2v.text.phrases import join_phrases

    join_phrases(files, settings, show_progress)
