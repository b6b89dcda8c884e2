"""English function words, by their kind."""

_BY_KIND = {
    "determiners": """a all an another any both each either enough every few least less many more
        most much neither no none other others own same several some such that the these this those
        various whatever which whichever whole""",
    "pronouns": """anybody anyone anything everybody everyone everything he her hers herself him
        himself his i it its itself me mine my myself nobody nothing our ours ourselves she
        somebody someone something their theirs them themselves they us we what who whoever whom
        whose you your yours yourself yourselves""",
    "prepositions": """about above across after against along among amongst around as at before
        behind below beside besides between beyond by down during except for from in into of off on
        onto out over per regarding since through throughout to toward towards under until up upon
        via with within without""",
    "conjunctions": """although and because but if nor once or so than though unless when whenever
        where whereas whereby wherein wherever whether while yet""",
    "auxiliaries": """am are be became become becomes becoming been being can cannot could did do
        does doing done get had has have is may might must seem seemed seems should was were will
        would""",
    "what contractions leave": """didn doesn don re""",
    "adverbs": """afterwards again almost alone already also always anyhow anyway anywhere back
        else elsewhere etc even ever everywhere further hence here hereby herein how however indeed
        just meanwhile moreover mostly namely never nevertheless next not now nowhere often only
        otherwise perhaps quite rather really somehow sometimes somewhere still then there
        thereafter thereby therefore therein thus together too very well why""",
    "numbers": """one two three four five six seven eight nine ten eleven twelve twenty hundred
        first second third former last latter""",
}
STOPWORDS = frozenset(" ".join(_BY_KIND.values()).split())
