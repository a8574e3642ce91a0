"""Solid-OIDC with DPoP."""
