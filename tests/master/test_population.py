import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from spoofkit import SpoofkitError
from spoofkit.master import patterns, population
from spoofkit.master.designs import load_master
from spoofkit.master.drawing import class_of
from spoofkit.runtime.seeds import stream


@given(st.integers(0, 10**9), st.sampled_from(population.CLASSES))
def test_the_shipped_model_draws_the_class_asked_for(generator, seed, name):
    field = generator.master.field(stream(seed), name)
    assert class_of(field) == name and np.isfinite(field).all()
    assert np.array_equal(field, generator.master.field(stream(seed), name))


@given(st.integers(0, 999), st.integers(-3, 3), st.integers(-3, 3))
def test_moving_a_field_moves_its_core_and_not_its_outline(generator, seed, x, y):
    field = generator.master.field(stream(seed), "left-loop")
    moved = population._moved(field, np.array([x, y]))
    assert np.allclose(moved[8 + y : 24 + y, 8 + x : 24 + x, :3], field[8:24, 8:24, :3], atol=1e-4)
    assert np.array_equal(moved[..., 3], field[..., 3])


def test_a_fitted_population_resembles_its_fingers_and_is_stored(generator, tmp_path):
    def drawn(model, rng):
        return np.array([model.field(rng, name) for name in population.CLASSES * 10])

    given = drawn(generator.master, stream(0)) + np.float32([0, 0, 1, 0])  # wider ridges
    model = population.population(given[:, None])
    model.save(tmp_path)
    made = drawn(load_master(tmp_path), stream(1))
    assert np.array_equal(made, drawn(model, stream(1)))
    assert np.abs(made.mean(0) - given.mean(0)).mean() < 0.1
    assert made.std(0).mean() == pytest.approx(given.std(0).mean(), rel=0.25)
    assert [class_of(field) for field in made] == list(patterns.FREQUENCIES) * 10
    with pytest.raises(SpoofkitError, match="class arch"):
        population.population(given[4::5, None][:2])
