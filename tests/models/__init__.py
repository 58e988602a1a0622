"""Real models, as their users get them."""
