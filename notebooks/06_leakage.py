# ---
# jupyter:
#   kernelspec:
#     display_name: Python 3 (ipykernel)
#     language: python
#     name: python3
# ---

# %% [markdown]
# # Leakage
#
# *Is anybody's finger in the synthetic set?*
#
# A generator can memorise its training data, and a finger cannot be changed like a password. So before
# a set is published, an audit compares it with the training prints. It gives one of three verdicts:
# **clear**, **leak**, or **cannot tell** when it has reason to think that it would have missed one.

# %% tags=["parameters", "hide-input"]
data = None  # a folder or manifest of prints; None runs on the stand-in
preset = "cpu"
sensor = None
ppi = None
seed = 0
show_real = False

# %% tags=["hide-input"]
from IPython.display import Markdown

from spoofkit.book import diagrams, plots, results
from spoofkit.book.run import Run
from spoofkit.book.tables import Captioned
from spoofkit.leakage import copies, planting
from spoofkit.leakage.audit import audit
from spoofkit.leakage.verdict import Checks
from spoofkit.master.designs import train_master
from spoofkit.ridges import nbis
from spoofkit.runtime.seeds import stream

run = Run(data, preset, sensor, ppi, seed, show_real)
run.notice()

# %% [markdown]
# ## The verdict on real data
#
# Two studies record it: [the audit of the shipped generator](studies/shipped_audit.ipynb), and
# [its power on known leaks](studies/leakage.ipynb).

# %% tags=["hide-input"]
shipped = results.table("shipped-audit", "search").iloc[0]
planted, caught = results.table("shipped-audit", "planted").drop(planting.IMPRESSION).sum()
memorised = results.table("leakage", "overfitted").loc["all"]
Markdown(
    f"The recorded audit of the shipped generator says "
    f"**{shipped['outcome']}**. It flagged {shipped['flagged']} of {shipped['comparisons']:,} pairs of an "
    f"invented finger and a real training print, and found {caught} of {planted} copies planted to test "
    f"it. In another study it flagged {memorised['flagged']} of "
    f"{memorised['fingers']} fingers from a generator made to overfit. Here is its power on each kind of "
    "leak among real prints, at the thresholds of a search as large as the paper's."
)

# %%
Captioned("Recorded: planted leaks, and how many are found.", results.table("leakage", "power"))

# %% [markdown]
# Whatever is missed here would be missed in a generated set too.
# The rest of this chapter builds that audit, and runs it on the generator that the book fitted.
#
# ## The search
#
# The paper made 57.2 million comparisons and found 50 above its threshold. But among that many pairs,
# strangers match too. At a false accept rate $p$, $N$ comparisons give
#
# $$
# \mathbb E[\text{hits}] = N p
# $$ (eq-chance)
#
# by chance alone, which is about 5,700 at the paper's nominal 0.01%. So a count of hits means nothing
# by itself. We need a **negative control**, to know what chance gives, and a **positive control**, to
# know that we would see a leak. We take one live print of each synthetic finger. The **seen** prints
# are those of the generator's training fingers, and the **unseen** ones are other fingers from the
# same sensor.

# %%
effort = run.settings.book.pairs // 300 + 2
seen = run.train.each_finger(2).sample(100 * effort)
trained = run.train + run.validation  # with few subjects, `fit` trains on both
known = {item.content for item in trained}
unseen = run.test.filter(lambda p: p.finger not in trained.fingers and p.content not in known)
unseen = unseen.each_finger(2).sample(len(seen))
probes = run.synthetic.where(label="live").each_finger()
found = audit(probes, seen, control=unseen, planted=effort, sample=2 * effort)
run.report(
    "leakage", found.table.assign(fingers=len(probes)), "The search, and its highest scores."
)

# %% [markdown]
# Two matchers look at each pair. The paper's kind compares **minutiae**; ours is NIST's Bozorth3. It
# cannot see a mirror image, and a small crop has too few minutiae for it. So the second compares the
# **ridge pattern** itself. It takes the places where the ridges are least regular, writes the ridges
# around each as unit complex numbers $a$, and correlates them with another print's $b$, mirrored or not:
#
# $$
# s = \frac{|\langle a, b \rangle|^2}{\|a\|^2 \|b\|^2}
# $$ (eq-ridge-correlation)
#
# Taking the modulus forgives a slip across the ridges. The ridge score adds up $-\log(1 - s)$ over the
# places that agree on one turn and shift. Beyond 20,000 pairs, a few large matrix products first pick a
# **shortlist** of 50 real prints for each matcher to score.
#
# Where do the thresholds come from? Bozorth3's usual 40 suits one comparison, and [](#eq-chance) says
# that it cannot suit millions. So we score pairs of different real fingers, and fit a geometric tail to
# the top fifth by maximum likelihood. Each matcher's threshold is the score that strangers would reach
# once in forty searches of this size, or 40 if that is higher. The dashed part is **extrapolated**.

# %%
plots.tail("How often two different fingers reach a score.", found.strangers, found.threshold)

# %% [markdown]
# ## The negative control
#
# Without leakage, a synthetic finger has no reason to prefer the seen prints. Each row counts hits on
# both kinds. *Chance* shares them out by the number of prints, and its 95% interval comes from calling
# other subjects unseen at random. *Best match* needs no threshold, so it can show a faint preference.

# %%
run.report("control", found.control, "Hits on seen and unseen fingers, beside chance.")

# %% [markdown]
# ## The positive controls
#
# An audit that finds nothing might simply be blind. So it makes leaks from real prints, cuts and scales
# them to the synthetic prints' frame, and sends them through the same search. If it misses a quarter of
# the copies, or half of one kind, it cannot tell. Nor can it if any synthetic print has so few ridges
# that even an exact copy would not reach the threshold.

# %%
run.report("planted", found.planted, "Planted leaks that this audit found.")

# %% [markdown]
# We made those leaks ourselves. Would we catch a generator that really had memorised? We give stage 1
# two million weights and only four prints, train it to reproduce them, and run its fingers through
# stages 2 and 3. Most are copies of one print. Others lay two or three over each other, and where
# ridges cross, neither matcher has much to hold on to. None is shown, for the reason that this chapter
# exists.

# %%
leaked = planting.overfitted(seen.where(label="live").sample(4), count=max(effort, 6))
run.report(
    "overfitted", planting.caught(leaked, found.searches), "Overfitted fingers that it flags."
)

# %% [markdown]
# ## The closest pairs
#
# Like the paper's Figure 7, these are Bozorth3's highest scores, seen or unseen, with rings on the
# minutiae that line up. Among so many pairs, some always do. Unless real prints may be shown, a
# synthetic print that reaches 40 with either matcher is left out too, since it may be somebody's finger.

# %%
highest = (found.ridges.found.scores.max(1), found.minutiae.found.scores.max(1))
safe = (highest[0] < nbis.MATCH) & (highest[1] < nbis.MATCH) | run.may_show
shown = [pair for pair in found.minutiae.found.closest(len(probes)) if safe[pair[0]]][:4]
if pairs := [(probes[a].read(), found.gallery[b].read(), score) for a, b, score in shown]:
    diagrams.matches("The closest pairs.", pairs, run.side if run.may_show else None)

# %% [markdown]
# ## What a matcher would miss
#
# Minutiae grow from random dots, so both matchers would stay silent even if stage 1 had learned each
# training finger's **ridge flow** by heart. The renderer could likewise copy **patches** of fine texture.
# So the audit finds the nearest real print to a sample of fields and of patches, and counts those that
# are twice as near to one finger as to any other. Disturbed copies of real ones are the positive
# control. With their own finger hidden they are strangers, and show what chance gives.

# %%
run.report("copies", found.checks.table, "Fields and patches that single out one finger.")

# %% [markdown]
# A model can also lean towards its training fingers without copying one. That takes unseen fingers to
# show: we count the fields whose nearest real field is a seen one. The GAN that
# [we trained on a few fingers](02_master_prints.ipynb) is a likely suspect. With few subjects, or a GAN
# whose fields all look alike, chance spans the whole range and the count says nothing.

# %%
rng, gan = stream(seed, "flow"), train_master(run.train, run.settings.master, seed)
sides = (side.where(label="live").each_finger().sample(3 * effort) for side in (seen, unseen))
drawn = [gan.field(rng) for _ in range(5 * effort)]
checks = Checks(copies.flow_check(drawn, *sides))
run.report("flow of the GAN", checks.table, "The flow checks, on a GAN trained on this data.")

# %% [markdown]
# With the `cpu` design, ridge flow comes from the shipped model and not from this run's data. These are
# the recorded checks of the shipped generator, against the open sets that trained it. `spoofkit fit`
# runs the same checks on whatever it trains, and writes their verdict into the model's card.

# %%
Captioned("Recorded: the shipped generator's checks.", results.table("shipped-audit", "checks"))

# %% [markdown]
# ## What this shows
#
# The audit words its own verdict on this run, as `spoofkit leakage` does for any set.

# %%
found

# %% [markdown]
# To remove matches instead of counting them, generate with `--screen`, which redraws any finger that
# matches a real one. [The study](studies/leakage.ipynb) measures the search at the paper's scale.
#
# ## Things to try
#
# - Pass `threshold=25` to `audit`. Do hits grow faster among the seen fingers than chance allows?
# - Give `planting.overfitted` 30 prints in place of four. When does it stop memorising?
# - Pass `exhaustive=True`, and compare the highest scores.
