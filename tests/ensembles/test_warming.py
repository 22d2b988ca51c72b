"""A kernel that met a new type of array would compile in the middle of a job or a request."""

import sys

import numpy as np
from numba.core.dispatcher import Dispatcher

import ensembles
from tests.ensembles import naive


def compiled_versions():
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("ensembles.")]
    kernels = {
        value for module in modules for value in vars(module).values() if isinstance(value, Dispatcher)
    }
    return {f"{kernel.__module__}.{kernel.__name__}": len(kernel.signatures) for kernel in kernels}


def test_nothing_is_compiled_after_warming_up():
    ensembles.warm_up()
    warmed = compiled_versions()
    for n_classes in (0, 2, 3):
        data, _ = naive.messy_table(0, 200, n_classes)
        for learner in naive.small_learners():
            model = ensembles.load(ensembles.evaluate(learner, learner.grow(data, seed=0), data).to_bytes())
            for matrix in (
                data.matrix[:1],
                np.ascontiguousarray(data.matrix),
                np.asfortranarray(data.matrix),
            ):
                model.outputs(matrix)
    assert compiled_versions() == warmed
    assert max(warmed.values()) == 1
