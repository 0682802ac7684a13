"""Plumbing that knows nothing of distillation: errors, settings, randomness, files, devices."""
