from collections import Counter
from itertools import islice

import pytest
import torch
from torch.utils.data import DataLoader

import spoofkit
from spoofkit import PrintDataset, PrintStream, SpoofkitError
from spoofkit.data import images


def test_a_stream_and_a_folder_give_the_same_examples(small_folder):
    def seen(examples):
        return [(image.numpy().tobytes(), int(label)) for image, label in examples]

    stored, stream = PrintDataset(small_folder), PrintStream(2, ["live", "paper"], seed=5)
    expected = seen(stored[n] for n in range(8))
    assert seen(islice(stream, 8)) == expected and [label for _, label in expected[:2]] == [0, 1]
    loader = DataLoader(stream, None, num_workers=2, timeout=60)
    assert sorted(seen(islice(loader, 8))) == sorted(expected)
    assert stored[0][0].shape == (1, 512, 512) and stored[0][0].max() == 1


def test_a_set_with_splits_must_be_told_which(small):
    prints = small.with_test_split()
    with pytest.raises(SpoofkitError, match="Choose one"):
        PrintDataset(prints)
    with pytest.raises(SpoofkitError, match="no validation prints"):
        PrintDataset(prints, "validation")
    assert [len(PrintDataset(prints, split)) for split in ("train", "Test")] == [24, 16]
    assert len(PrintDataset(prints.where(split="test"))) == 16


def test_frames_of_different_sizes_batch_with_their_pixels_unchanged(small, tmp_path):
    images.write(tmp_path / "live/1_1.png", small[0].read()[:, 100:400])
    images.write(tmp_path / "spoof/wax/2_1.png", part := small[1].read()[200:301, 56:456])
    batch, labels, details = next(iter(DataLoader(PrintDataset(tmp_path, details=True), 2)))
    assert batch.shape == (2, 1, 512, 400) and labels.tolist() == [0, 1]
    assert (batch[1, 0, 205:306] * 255).round().tolist() == part.tolist()
    assert details["material"] == ["live", "wax"] and details["finger"] == ["1", "2"]
    assert details["path"] == ["live/1_1.png", "spoof/wax/2_1.png"]
    cropped = PrintDataset(tmp_path, crop=225, transform=lambda x: x.expand(3, -1, -1))
    assert next(iter(DataLoader(cropped, 2)))[0].shape == (2, 3, 225, 225)


def test_crops_lie_on_the_finger_and_follow_pytorchs_seed(small, tmp_path):
    wide = torch.full((512, 1500), 255, dtype=torch.uint8).numpy()
    wide[:, :512] = small[0].read()
    images.write(tmp_path / "live/1_1.png", wide)
    moving, fixed = (PrintDataset(tmp_path, crop=64, centred=still) for still in (False, True))
    with torch.random.fork_rng():
        torch.manual_seed(0)
        crops = [moving[0][0] for _ in range(6)]
        torch.manual_seed(0)
        assert moving[0][0].equal(crops[0]) and not crops[0].equal(crops[1])
    assert all(crop.std() > 0.05 for crop in crops) and fixed[0][0].equal(fixed[0][0])


def test_a_balanced_stream_takes_the_materials_in_turn():
    stream = PrintStream(2, ["live", "paper", "latex"], balanced=True, crop=32, details=True)
    found = Counter(details["material"] for _, _, details in islice(stream, 8))
    assert found == {"live": 4, "simulated-paper": 2, "simulated-latex": 2}
    with pytest.raises(SpoofkitError, match="needs live"):
        spoofkit.PrintStream(materials=["latex"], balanced=True)
