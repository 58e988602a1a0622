"""Runs plans on `navigator.gpu`."""
