"""English function words, and the forms of the others. No topic word belongs here."""

from functools import lru_cache

from robomem.language.calendar_words import MONTHS, WEEKDAYS


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


ARTICLES = word_set("a an the")
POSSESSIVES = word_set("my your his her its our their")
DETERMINERS = (
    ARTICLES
    | POSSESSIVES
    | word_set("this that these those any some every each no all both another")
)
SUBJECT_PRONOUNS = word_set("i you he she it we they")
FIRST_PERSON = word_set("i me my mine myself")
INDEFINITES = word_set(
    "someone anyone everyone nobody somebody anybody everybody something anything everything "
    "nothing"
)
PRONOUNS = (
    SUBJECT_PRONOUNS
    | INDEFINITES
    | word_set("me him us them mine yours hers ours theirs myself yourself himself herself there")
)
BE = word_set("be am is are was were been being")
HAVE = word_set("have has had")
DO = word_set("do does did")
MODALS = word_set("can could will would shall should may might must ought")
AUXILIARIES = BE | HAVE | DO | MODALS
NEGATIONS = word_set("not never no neither nor nobody nothing")
WH_WORDS = word_set("what which who whom whose whoever where whereabouts when why how")
LOCATIVES = word_set(
    "in on at under underneath beneath behind beside inside outside near by above below between "
    "into onto next opposite"
)
PREPOSITIONS = LOCATIVES | word_set(
    "to of for from with without about after before since till until through over off up down "
    "out across along around round as than during against towards per past"
)
SUBORDINATORS = word_set("if unless because while whenever once though although whether")
CONJUNCTIONS = SUBORDINATORS | word_set("and or but so")
ADVERBS = word_set(
    "always often usually sometimes ever still just only also too even now then here again very "
    "really quite rather already yet anymore nowadays instead maybe perhaps please anywhere "
    "somewhere everywhere today tonight yesterday tomorrow ago away else most more much many twice"
)
INTERJECTIONS = word_set(
    "oh ah hi hello hey hiya well right okay ok yes yeah yep no nope ugh ew um uh hmm wow sorry "
    "thanks honestly actually anyway listen look remember please bye and but so though also"
)
NUMBER_WORDS = [
    "zero",
    "one",
    "two",
    "three",
    "four",
    "five",
    "six",
    "seven",
    "eight",
    "nine",
    "ten",
    "eleven",
    "twelve",
    "thirteen",
    "fourteen",
    "fifteen",
    "sixteen",
    "seventeen",
    "eighteen",
    "nineteen",
    "twenty",
]
NUMBERS = frozenset(NUMBER_WORDS) | word_set(
    "thirty forty fifty sixty seventy eighty ninety hundred thousand half noon midnight"
)
CALENDAR = frozenset((*WEEKDAYS, *MONTHS)) | word_set(
    "morning afternoon evening night day week weekend weekday month year hour minute time "
    "today tonight yesterday tomorrow o'clock moment"
)
TITLES = word_set("mr mrs ms miss dr prof professor doctor sir")
#: Mark a statement as the new state of something that was otherwise.
CHANGE_MARKERS = word_set(
    "now nowadays anymore longer instead lately currently change switch move new quit stop"
)
#: Verbs of feeling, which nobody can be ordered to do, and other verbs of lasting states.
FEELINGS = word_set("love hate adore loathe detest prefer like dislike")
STATES = FEELINGS | word_set("own live belong know need want work")
#: Verbs that leave the meaning to their object.
#: Verbs that pass on someone else's words.
REPORTING_VERBS = word_set("say tell reckon claim mention hear")


@lru_cache(maxsize=20_000)
def readings(word: str) -> dict[str, str]:
    """Each part of speech that a lower-case word can be, with its lemma as that."""
    import lemminflect

    return {tag: lemmas[0] for tag, lemmas in lemminflect.getAllLemmas(word).items()}


@lru_cache(maxsize=20_000)
def verb_forms(word: str) -> frozenset[str]:
    """Which forms of its verb a word is, as Penn tags: VB, VBZ, VBD, VBN, VBG."""
    import lemminflect

    lemma = readings(word).get("VERB")
    if lemma is None:
        return frozenset()
    forms = lemminflect.getAllInflections(lemma, "VERB")
    forms.setdefault("VBN", forms.get("VBD", ()))
    return frozenset(tag for tag, spellings in forms.items() if word in spellings)


def inflect(lemma: str, form: str) -> str:
    import lemminflect

    return next(iter(lemminflect.getInflection(lemma, form)), lemma)


def third_person(verb: str) -> str:
    """The form that a verb after "I" or "you" takes after a name."""
    irregular = {"am": "is", "are": "is", "were": "was", "have": "has", "do": "does"}
    if verb in AUXILIARIES:
        return irregular.get(verb, verb)
    forms = verb_forms(verb)
    # "I put" and "I set" are most often past.
    return inflect(verb, "VBZ") if "VB" in forms and "VBD" not in forms else verb
