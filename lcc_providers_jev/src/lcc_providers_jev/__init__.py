"""Providers that ask a System One API: TypeSafe's Jev, or a Laya server."""
