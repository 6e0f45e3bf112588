"""Whether two sets hold the same prints, which would flatter any measure across them."""

from collections.abc import Set

from spoofkit.data.sets import PrintSet
from spoofkit.runtime.errors import SpoofkitError


def marks(prints: PrintSet) -> set[str]:
    """Digests by which these prints can be known again. They give away no pixel or name."""
    return {item.content for item in prints if item.content}


def refuse_shared(prints: PrintSet, others: PrintSet | Set[str], what: str) -> None:
    """`others` may be the `marks` of a set, and `what` names it, as in "the training split"."""
    known = marks(others) if isinstance(others, PrintSet) else others
    if shared := prints.filter(lambda item: item.content in known):
        raise SpoofkitError(
            f"{len(shared):,} prints of {prints.name}, such as {shared[0].name}, are also in {what}."
        )
