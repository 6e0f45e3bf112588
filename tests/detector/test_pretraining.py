from dataclasses import replace

import numpy as np
import pytest
import torch

from spoofkit.detector.designs import train_detector
from spoofkit.detector.patches import pretraining, varieties
from spoofkit.detector.patches.network import PatchNetwork
from spoofkit.detector.patches.training import PRETRAINED, PRETRAINED_KIND
from spoofkit.nets.layers import to_tensor
from spoofkit.runtime import storage
from spoofkit.runtime.files import WEIGHTS
from spoofkit.runtime.presets import PRESETS
from spoofkit.runtime.seeds import torch_stream


def shipped():
    return storage.load(WEIGHTS / PRETRAINED, PRETRAINED_KIND)[0]


def test_a_family_depends_on_its_number_alone_and_leaves_the_renderer_as_it_was():
    first, other, again = (np.array(varieties.family(number)) for number in (0, 1, 0))
    assert np.array_equal(first, again) and not np.array_equal(first, other)
    assert len({image.tobytes() for image in first}) == 2 * varieties.MATERIALS


def test_the_shipped_network_knows_a_new_material_on_another_finger():
    families = [varieties.patches(number)[..., 4:-4, 4:-4] for number in range(5000, 5004)]

    @torch.no_grad()
    def found(network, patches):
        features = network(to_tensor(patches.reshape(-1, 48, 48)))[1]
        features = features.unflatten(0, patches.shape[:3]).mean(2)
        first, second = features - features.mean(1, keepdim=True)
        return (torch.cdist(first, second).argmin(1) == torch.arange(len(first))).sum()

    with torch_stream(0):
        fresh, trained = PatchNetwork(16).eval(), PatchNetwork(16).eval()
    trained.body.load_state_dict(shipped())
    before, after = (sum(found(net, one) for one in families) for net in (fresh, trained))
    assert after > 1.3 * before, (before, after)


@pytest.mark.parametrize("pretrained", [True, False])
def test_the_default_detector_starts_from_it_and_the_baseline_does_not(small, pretrained):
    plan = replace(PRESETS["cpu"].detector, steps=1, batch=14)
    plan = plan if pretrained else replace(plan, pretrained=False)
    trained = train_detector([small.each_class(2)], plan).network.network.body.state_dict()
    assert torch.allclose(trained["3.0.weight"], shipped()["3.0.weight"], atol=0.01) == pretrained


def test_pretraining_writes_weights_like_the_shipped_ones(tmp_path):
    pretraining.pretrain(tmp_path, replace(pretraining.SCHEDULE, steps=2))
    made = storage.load(tmp_path / PRETRAINED, PRETRAINED_KIND)[0]
    assert {k: v.shape for k, v in made.items()} == {k: v.shape for k, v in shipped().items()}
    assert made["0.1.num_batches_tracked"] == 2
