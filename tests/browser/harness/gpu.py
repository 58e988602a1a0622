"""The `gpu` fixture: a device in the browser, for tests that run on the desktop."""

from functools import cached_property

import numpy as np
import pytest

from tests.browser.harness import guest


class Gpu:
    def __init__(self, session, item, name, variants_run):
        self.name = name
        self._session = session
        self._item = item
        self._variants_run = variants_run

    def __repr__(self):
        return f"<the {self.name} device of {self._session.adapter}>"

    def call(self, function, *arguments):
        """Await the module-level `function(device, *arguments)` in Pyodide, and give its result."""
        __tracebackhide__ = True
        return self._session.call(self._item, guest.call_with_device, self.name, function, arguments)

    @cached_property
    def features(self):
        return self.call(guest.features)

    @property
    def narrowest_float(self):
        """Most adapters have subgroup matrices only for float16."""
        return np.float16 if "shader-f16" in self.features else np.float32

    def require(self, *features):
        """Skip the test unless the device has these features."""
        if missing := [feature for feature in features if feature not in self.features]:
            reason = f"the {self.name} device lacks {', '.join(missing)}"
            raise pytest.skip.Exception(reason, _use_item_location=True)

    def check_every_variant(self, op, inputs, *, want, attrs=None, rtol=None, atol=None):
        """Compare every eligible variant with `want`, and give their ids."""
        __tracebackhide__ = True
        self._require_dtypes(inputs)
        variants = self.call(guest.check, op, inputs, {"want": want, "attrs": attrs, "rtol": rtol, "atol": atol})
        assert variants, f"no variant of {op} ran"
        self._variants_run.update((op, variant) for variant in variants)
        return variants

    def run(self, op, inputs, **options):
        """As `kernel.run`, but gives arrays."""
        __tracebackhide__ = True
        self._require_dtypes(inputs)
        outputs = self.call(guest.run, op, inputs, options)
        if variant := options.get("variant"):
            self._variants_run.add((op, variant))
        return outputs

    def _require_dtypes(self, inputs):
        arrays = [value for value in inputs.values() if isinstance(value, np.ndarray | np.generic)]
        if any(array.dtype.type is np.float16 for array in arrays):
            self.require("shader-f16")
