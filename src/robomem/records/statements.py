"""A typed statement, in the words of the talk and before its names are linked to entities."""

from dataclasses import dataclass

from robomem.records.predicates import PREDICATES, Polarity


@dataclass(frozen=True)
class Statement:
    """Raises `ValueError` if the parts do not fit the predicate."""

    #: A name, or words such as "Ana's daughter" or "the boiler".
    subject: str
    #: A key of `PREDICATES`.
    predicate: str
    #: Empty only if the statement ends whatever value there was.
    value: str
    qualifier: str | None = None
    polarity: Polarity = "positive"
    #: Whether the teller said that this takes the place of an earlier value.
    replaces: bool = False
    #: The words that say when it holds, such as "next Friday".
    when: str | None = None

    def __post_init__(self) -> None:
        if self.predicate not in PREDICATES:
            raise ValueError(f"there is no predicate {self.predicate!r}")
        if PREDICATES[self.predicate].qualified != bool(self.qualifier):
            need = "takes no" if self.qualifier else "needs a"
            raise ValueError(f"{self.predicate!r} {need} qualifier")
        if not self.value and self.polarity != "ended":
            raise ValueError("only a statement that ends something may have no value")
