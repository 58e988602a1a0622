"""The width of the GPU that a call is planned for."""

CORES_TUNABLE = {"CORES": 0}
"""How many workgroups keep the GPU busy. 0 takes the device's own figure."""

CORES = "tunables.CORES or device.adapterInfo.cores"

CORES_FOR_SHARING = "max(cores, 128)"
"""For the limits under which calls share a shader. A narrow GPU keeps a wide one's, since it compiles no faster."""

ON_SOFTWARE = "device.adapterInfo.isFallbackAdapter and not tunables.CORES"
"""A caller who names the cores gets the plan for such a GPU."""
