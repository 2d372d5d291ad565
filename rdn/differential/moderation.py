"""Moved to `rdn.moderation`."""

from rdn.moderation import moderate

__all__ = ["moderate"]
