"""What the chapters share, and the runner that turns them into a site."""

from spoofkit.runtime.files import PACKAGE

# The chapters, cards, template and results: inside an installed wheel, or else the checkout.
SOURCE = PACKAGE / "book/source" if (PACKAGE / "book/source").is_dir() else PACKAGE.parent
