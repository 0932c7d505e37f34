import pytest

from robomem.models.library import ModelLibrary
from robomem.privacy.erasure.name_forms import forms_of
from robomem.privacy.erasure.name_matching import MentionFinder, scrubbed
from robomem.privacy.erasure.word_sense import WordSense
from robomem.records.entities import Name
from robomem.records.errors import ModelUnavailable
from tests.support.memories import at


def marked(name, text, others=(), sense=None):
    """The text with X for each mention, and the words that are in doubt."""
    known = [
        Name(id=other, time=at(), entity_id=f"{kind}_1", name=other, source="log")
        for kind, other in others
    ]
    found = MentionFinder(forms_of(name), known, sense or WordSense()).find(text)
    sure = scrubbed(text, (mention for mention in found if not mention.doubt))
    return sure.replace("[forgotten]", "X"), [text[m.start : m.end] for m in found if m.doubt]


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        (
            "Ilse Varga",
            "Ilse is away, and Dr. Varga's cat is here.",
            "X is away, and Dr. X's cat is here.",
        ),
        ("Ilse Varga", "ILSE VARGA rang. ask ilse", "X rang. ask X"),
        ("Ilse Varga", "Tell Varga I left on Ilse\u2019s bike.", "Tell X I left on X\u2019s bike."),
        ("Ilse Varga", "ilse_varga.mp4", "X.mp4"),
        (
            "Dr Ilse van Varga",
            "The doctor's van is for Ilse van Varga.",
            "The doctor's van is for X.",
        ),
        ("Zoë Müller", "Zoe Muller, or Ms Mueller.", "X, or Ms X."),
        ("Renee", "Rene\u0301e and Renée.", "X and X."),
        ("Łukasz Sørensen", "Lukasz met Mr Sorensen.", "X met Mr X."),
        ("Anne-Sofie", "Anne Sofie came.", "X came."),
        ("Una D'Arcy", "una darcy met Ms D\u2019Arcy.", "X met Ms X."),
        ("Ilse de la Rue", "Dr de la Rue came.", "Dr X came."),
        ("Ольга", "ОЛЬГА больна", "X больна"),
        ("प्रिया", "प्रिया बीमार है।", "X बीमार है।"),
        ("王小红", "我看见王小红了", "我看见X了"),
        ("山田 花子", "山田さんと花子は山田花子です", "XさんとXはXです"),
        ("アン", "アンはアンテナを見た", "Xはアンテナを見た"),
        ("김민수", "김민수는 아파요", "X는 아파요"),
        ("สมชาย", "วันนี้สมชายป่วย", "วันนี้Xป่วย"),
        ("Ilse", "我看见Ilse了", "我看见X了"),
        ("Ilse", "Ilsebet and Milse stay.", "Ilsebet and Milse stay."),
        ("Don", "Don't go.", "Don't go."),
    ],
)
def test_the_ordinary_forms_of_a_name_are_found(name, text, left):
    assert marked(name, text) == (left, [])


@pytest.mark.parametrize(
    ("name", "text", "others", "doubts"),
    [
        ("Ilse Varga", "Ilse is ill.", [("person", "Ilse Brandt")], ["Ilse"]),
        ("Ilse Varga", "Ilse Brandt is ill.", [("person", "Ilse Brandt")], []),
        ("Ilse Varga", "Ms Varga is ill.", [("person", "Pavel Varga")], ["Varga"]),
        ("Ilse", "Ilse is ill.", [("person", "Ilse")], ["Ilse"]),
        ("Ilse Varga", "Pavel Varga and Ilse Brandt came.", [], ["Varga", "Ilse"]),
        ("Mrs Varga", "Mr Varga came.", [], ["Varga"]),
        ("Ilse", "Ilses coat.", [], ["Ilses"]),
        ("Ilse", "It is in the Ilse room.", [("place", "Ilse room")], ["Ilse room"]),
        ("王小红", "小红病了", [], ["小红"]),
        ("Ilse the Painter", "Call the painter.", [], ["the painter"]),
        ("鈴木ゆい", "鈴木さんとゆいちゃん", [], ["鈴木", "ゆい"]),
        ("Ольга", "Позвони Ольге и Олегу", [], ["Ольге"]),
        ("خالد", "قلت لخالد", [], ["لخالد"]),
        ("王红", "王红梅病了", [("person", "王红梅")], []),
    ],
)
def test_what_may_be_someone_else_is_left(name, text, others, doubts):
    assert marked(name, text, others) == (text, doubts)


def test_without_a_model_ordinary_words_are_left_in_doubt(caplog):
    def fail():
        raise ModelUnavailable("no network")

    text = "Osgood paid in June."
    left = marked("June Osgood", text, sense=WordSense(fail))
    assert left == ("X paid in June.", ["June"])
    assert "no network" in caplog.text


#: Model-labelled. True where the word means the person.
SENTENCES = [
    ("April", "April is seeing a counsellor.", True),
    ("April", "The lease ends in April.", False),
    ("June", "Could you bring June her glasses?", True),
    ("June", "We moved here last June.", False),
    ("May", "May forgot her tablets again.", True),
    ("May", "May we use the garden?", False),
    ("Will", "will hurt his knee playing football", True),
    ("Will", "Will anyone be home tonight?", False),
    ("Bill", "I think Bill is unwell.", True),
    ("Bill", "The gas bill came today.", False),
    ("Rose", "Rose's daughter is visiting.", True),
    ("Rose", "The river rose overnight.", False),
    ("Mark", "i lent mark fifty pounds", True),
    ("Mark", "Please mark the boxes as fragile.", False),
    ("Hope", "Hope lost her job.", True),
    ("Hope", "Hope the trip goes well.", False),
    ("Daisy", "Daisy has a fever.", True),
    ("Daisy", "She made a daisy chain.", False),
    ("Grant", "Grant is allergic to bees.", True),
    ("Grant", "The research grant was approved.", False),
    ("Tess Baker", "Mrs Baker is in hospital.", True),
    ("Tess Baker", "He works as a baker.", False),
    ("Kim Voss", "Kim is pregnant.", True),
    ("Florence", "Florence broke her wrist.", True),
    ("Florence", "We fly to Florence on Friday.", False),
]


@pytest.mark.models
def test_the_model_tells_a_name_from_a_word_that_is_spelt_alike():
    library = ModelLibrary()
    sense = WordSense(lambda: library.load("masked_lm", library.choose("masked_lm")))
    wrong, unsure = [], []
    for name, text, is_name in SENTENCES:
        left, doubts = marked(name, text, sense=sense)
        if doubts:
            unsure.append(text)
        elif (left != text) != is_name:
            wrong.append(text)
    assert wrong == []
    assert len(unsure) <= 4, unsure


@pytest.mark.models
def test_a_title_that_suggests_a_relative_is_left_in_doubt():
    library = ModelLibrary()
    sense = WordSense(lambda: library.load("masked_lm", library.choose("masked_lm")))
    text = "Mr Varga met Mrs Varga."
    assert marked("Helen Varga", text, sense=sense) == ("Mr Varga met Mrs X.", ["Varga"])
    assert marked("Pavel Varga", text, sense=sense) == ("Mr X met Mrs Varga.", ["Varga"])
