"""The filter bank that turns a spectrum into a mel spectrum."""
