"""Loads packages over the network: from the Hub, a mirror of it, or any URL."""

from wgkernels.hub.address import Address, locate
from wgkernels.hub.fetching import fetch_package

__all__ = ["Address", "fetch_package", "locate"]
