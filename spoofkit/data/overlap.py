"""Whether two sets hold the same prints or invented fingers, which would flatter any measure."""

from collections.abc import Set
from itertools import combinations

from spoofkit.data.sets import Print, PrintSet
from spoofkit.runtime.errors import SpoofkitError


def marks_of(item: Print) -> set[str]:
    return {item.content, *item.lineage} - {""}


def marks(prints: PrintSet) -> set[str]:
    """Digests by which these prints can be known again. They give away no pixel or name."""
    return {mark for item in prints for mark in marks_of(item)}


def refuse_shared(prints: PrintSet, others: PrintSet | Set[str], what: str) -> None:
    """`others` may be the `marks` of a set, and `what` names it, as in "the training split"."""
    known = marks(others) if isinstance(others, PrintSet) else others
    if shared := prints.filter(lambda item: any(mark in known for mark in item.lineage)):
        raise SpoofkitError(
            f"{len(shared):,} prints of {prints.name}, such as {shared[0].name}, show invented "
            f"fingers that are also in {what}. One seed always gives the same fingers, so generate "
            "one of the two with another --seed."
        )
    if shared := prints.filter(lambda item: item.content in known):
        raise SpoofkitError(
            f"{len(shared):,} prints of {prints.name}, such as {shared[0].name}, are also in "
            f"{what}. Remove them from one of the two."
        )


def refuse_leaky_splits(prints: PrintSet) -> None:
    """Refuse a set whose own splits share a print or an invented finger."""
    splits = {name: prints.where(split=name) for name in ("test", "validation")}
    splits["training"] = prints.where(split=("train", "unsplit"))
    for first, second in combinations(splits, 2):
        part = PrintSet(f"the {first} split of {prints.name}", splits[first].prints)
        refuse_shared(part, splits[second], f"its {second} split")
        untraced = splits[second].where(synthetic=True).filter(lambda item: not item.lineage)
        if shared := part.where(synthetic=True).fingers & untraced.fingers:
            raise SpoofkitError(
                f"The invented finger {min(shared)} is in {part.name} and in its {second} split. "
                "Keep each finger in one split."
            )
