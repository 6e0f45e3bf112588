"""The generator's controls as sliders in JupyterLab."""

import ipywidgets as widgets

from spoofkit.data.images import encode
from spoofkit.impression.distortion import Variation
from spoofkit.master.patterns import FREQUENCIES
from spoofkit.synthesis.generator import Controls, Generator


def sliders(generator: Generator) -> widgets.HBox:
    """A print that is drawn again whenever a control moves."""
    picture = widgets.Image(format="png")
    spoofs = [name for name in generator.materials if name != "live"]
    inputs = {
        "finger": widgets.IntSlider(0, 0, 99),
        "impression": widgets.IntSlider(0, 0, 9),
        "pattern": widgets.Dropdown(options=[("natural", None), *((p, p) for p in FREQUENCIES)]),
        "ten fingers": widgets.Checkbox(False),
        "material": widgets.Dropdown(options=generator.materials),
        "blend with": widgets.Dropdown(options=[("nothing", None), *((m, m) for m in spoofs)]),
        "pressure": widgets.FloatSlider(0, min=-3, max=3),
        "distortion": widgets.FloatSlider(Variation().sigma, min=0, max=3, step=0.02),
    }

    def redraw(change: object = None) -> None:
        now = {name: widget.value for name, widget in inputs.items()}
        blend = now["blend with"] if now["material"] != "live" else None
        material = "+".join(filter(None, [now["material"], blend]))
        variation = Variation(sigma=now["distortion"])
        controls = Controls(now["pattern"], now["pressure"], now["ten fingers"], variation)
        picture.value = encode(
            generator.image(now["finger"], now["impression"], material, 0, controls)
        )

    for name, widget in inputs.items():
        widget.description = name
        widget.observe(redraw, "value")
    redraw()
    return widgets.HBox([widgets.VBox(list(inputs.values())), picture])
