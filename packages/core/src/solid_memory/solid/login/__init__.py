"""Logging in to a pod with Solid-OIDC and DPoP."""
